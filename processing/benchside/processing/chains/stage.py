"""The stage `apply_chain`."""

import hashlib

import numpy as np
from pydantic import Field

from benchside.processing.chains.chain import FILE, Chain
from benchside.processing.chains.preparation import FLAGS, Preparer, without_spectra
from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.decomposition.vectors import spread
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath

UNLIKE = "It is unlike the spectra that the chain was fitted to, so do not trust the label."
USUAL_UNFAMILIAR = 0.02


class ApplyChainSettings(StageSettings):
    model: ConfigPath = Field(description="From `benchside save-chain`.")


class ApplyChain(Transform[ApplyChainSettings]):
    """Gives each spectrum, as it comes, the scores and the clusters of an earlier run."""

    @classmethod
    def prepare(cls, settings: ApplyChainSettings) -> None:
        FuzzyCMeans(2).fit(np.eye(3))

    def open(self, layout: Layout) -> Layout:
        path = self.settings.model
        self.chain: Chain = FILE.load(path)
        self.preparer = Preparer(self.chain.preparation, layout, path.name)
        if self.preparer.doubt:
            self.context.warn("axis", self.preparer.doubt)
        self.file = layout.attributes.get("file", self.context.upstream[0])
        self.rows = self.unfamiliar = 0

        partition = self.chain.partition
        means = np.split(self.chain.cluster_means, np.cumsum(partition.counts)[:-1])
        self.layout = without_spectra(
            layout,
            **partition.fields,
            **{name: Column("float32", (len(v),)) for name, v in self.chain.loadings.items()},
            misfit=Column("float32", description="How badly the chain fits; over 1 is unfamiliar"),
            unfamiliar=Column("bool", description="The chain fits badly: do not trust the label"),
            **FLAGS,
            spectral_axis=self.preparer.axis,
            **{f"mean_k{len(m)}": Constant(m, axes=("", "spectral_axis")) for m in means},
        )
        return self.layout.with_attributes(
            suggested_k=partition.suggested,
            model=path.name,
            model_sha256=hashlib.sha256(path.read_bytes()).hexdigest(),
        )

    def process(self, block: Block) -> Block:
        cleaned = self.preparer.transform(block)
        usable = ~cleaned["masked"]
        fields = spread(self.chain.transform(cleaned["spectra"][usable]), usable)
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
