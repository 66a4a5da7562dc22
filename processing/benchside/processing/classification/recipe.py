"""The choices that a user makes about training. The rest is tuned on the examples."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

ClassifierName: TypeAlias = Literal[
    "logistic",
    "lda",
    "knn",
    "svm",
    "svm-linear",
    "svm-polynomial",
    "random-forest",
    "rotation-forest",
    "rotboost",
]

PCA_VARIANCE = 0.95


@dataclass(frozen=True)
class Recipe:
    classifier: ClassifierName = "logistic"
    pca: bool = False
    """Whether to keep only the principal components that hold `PCA_VARIANCE` of the variance."""

    def __str__(self) -> str:
        return f"PCA and {self.classifier}" if self.pca else self.classifier
