"""The Horiba LabRAM HR800, through the text files that LabSpec exports."""
