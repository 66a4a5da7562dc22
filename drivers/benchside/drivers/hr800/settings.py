"""The settings of the `hr800` driver."""

from pydantic import Field

from benchside.drivers.folder import FolderSettings


class HR800Settings(FolderSettings):
    allow_pictures: bool = Field(
        False, description="Take files that look like exported video or band images as spectra."
    )
