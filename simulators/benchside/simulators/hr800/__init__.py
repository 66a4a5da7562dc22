"""A Horiba LabRAM HR800 that maps known samples, and exports them as LabSpec does.

tooth = dentin_map(points=569, seed=0)
tooth.intensity, tooth.axis, tooth.x, tooth.y         # what the instrument records
tooth.labels, tooth.pure, tooth.spikes                # the truth
write_map(tooth, Path("exports/tooth.txt"))
"""

from benchside.simulators.hr800.export import grow_map, write_map, write_points
from benchside.simulators.hr800.instrument import Conditions, SimulatedMap
from benchside.simulators.hr800.samples import band_spectrum, dentin_map, mixture_map

__all__ = [
    "Conditions",
    "SimulatedMap",
    "band_spectrum",
    "dentin_map",
    "grow_map",
    "mixture_map",
    "write_map",
    "write_points",
]
