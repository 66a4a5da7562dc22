"""The stage `apply_chain`."""

import numpy as np
from pydantic import Field

from benchside.processing.chains.chain import CHAIN_FILE, Chain
from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.spectra.preparation import Preparer
from benchside.processing.stage import StageSettings, Transform
from benchside.processing.store import model_attributes
from benchside.processing.vectors import among_all, results_layout
from benchside.streams import TEXT, Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath

UNLIKE = "It is unlike the spectra that the chain was fitted to, so do not trust the label."
USUAL_UNFAMILIAR = 0.02
FLAGS = {
    "misfit": Column("float32", description="How badly the chain fits; over 1 is unfamiliar"),
    "unfamiliar": Column("bool", description="The chain fits badly: do not trust the label"),
    "masked": Column("bool", description="The spectrum could not be used"),
    "reason": Column(TEXT, description="Why there is no label, or why not to trust it"),
}


class ApplyChainSettings(StageSettings):
    model: ConfigPath = Field(description="From `benchside save-chain`.")


class ApplyChain(Transform[ApplyChainSettings]):
    """Gives each spectrum, as it comes, the scores and the clusters of an earlier run."""

    @classmethod
    def prepare(cls, settings: ApplyChainSettings) -> None:
        FuzzyCMeans(2).fit(np.eye(3))

    def open(self, layout: Layout) -> Layout:
        path = self.settings.model
        self.chain: Chain = CHAIN_FILE.load(path)
        self.preparer = Preparer(self.chain.preparation, layout, path.name)
        if self.preparer.doubt:
            self.context.warn("axis", self.preparer.doubt)
        self.file = layout.attributes.get("file", self.context.upstream[0])
        self.rows = self.unfamiliar = 0

        partition = self.chain.partition
        means = np.split(self.chain.cluster_means, np.cumsum(partition.counts)[:-1])
        parts: dict[str, Column | Constant] = {
            **partition.fields,
            **{name: Column("float32", (len(v),)) for name, v in self.chain.loadings.items()},
            **FLAGS,
            "spectral_axis": self.preparer.axis,
            **{f"mean_k{len(m)}": Constant(m, axes=("", "spectral_axis")) for m in means},
        }
        self.layout = results_layout(layout, parts)
        return self.layout.with_attributes(
            suggested_k=partition.suggested, **model_attributes(path)
        )

    def process(self, block: Block) -> Block:
        cleaned = self.preparer.transform(block)
        usable = ~cleaned["masked"]
        fields = among_all(self.chain.transform(cleaned["spectra"][usable]), usable)
        unfamiliar = fields["misfit"] > 1
        reason = np.where(unfamiliar, UNLIKE, cleaned["reason"])
        self.rows += block.rows
        self.unfamiliar += int(unfamiliar.sum())
        block = block.replace(**fields, unfamiliar=unfamiliar, masked=~usable, reason=reason)
        return Block({name: block[name] for name in self.layout.fields})

    def flush(self) -> Block:
        message = (
            f"{self.file}: {self.unfamiliar} of {self.rows} spectra are unlike those that "
            f"{self.settings.model.name} was fitted to."
        )
        if self.unfamiliar > USUAL_UNFAMILIAR * self.rows:
            self.context.warn("unfamiliar", message)
        self.context.report(message)
        return Block()
