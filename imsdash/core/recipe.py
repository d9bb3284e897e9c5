"""Every analysis setting, as one value: cache key, address, command line and provenance."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from imsdash.core.errors import ImsdashError
from imsdash.core.options import Settings, option

if TYPE_CHECKING:
    from imsdash.core.section import Pixels

CALIBRANTS = (1296.685, 1570.677, 2147.199, 2932.588)
MOST_CLUSTERS = 20
MOST_SIGN_COMPONENTS = 10
MZ_LIST = {"number": float, "low": 1, "high": 1_000_000, "many": True, "metavar": "MZ,MZ"}
_PIXELS = {"pixels": True, "many": True, "metavar": "FILE"}


class Stage(IntEnum):
    """The steps of an analysis. Each depends on its own settings and those of earlier steps."""

    BINS = 0
    PEAKS = 1
    FEATURES = 2
    SPACE = 3
    CLUSTERS = 4
    SPLITS = 5


class Method(NamedTuple):
    """A way to cluster. Its code is the module of the same name in ``analysis.methods``."""

    label: str
    settings: tuple[str, ...] = ()
    """The settings that only this method reads."""
    needs_means: bool = True


METHODS = {
    "kmeans": Method("k-means"),
    "pc-signs": Method("PC signs"),
    "pc-signs-kmeans": Method("k-means from PC signs"),
    "bisecting": Method("Bisecting k-means"),
    "hierarchical": Method("Hierarchical", ("linkage",), needs_means=False),
    "pam": Method("PAM (k-medoids)", needs_means=False),
    "som": Method("Self-organising map", ("som_radius",)),
    "fuzzy": Method("Fuzzy c-means", ("fuzziness",)),
    "bicluster-spectral": Method("Spectral biclusters"),
    "bicluster-isa": Method("Iterative signature biclusters"),
}
NORMALISATIONS = {
    "none": "None",
    "l1": "ℓ1",
    "l2": "ℓ2",
    "max": "Max",
    "median": "Median",
    "pic": "PIC",
}
DISTANCES = {
    "euclidean": "Euclidean",
    "cosine": "Cosine",
    "pearson": "Pearson",
    "manhattan": "Manhattan",
    "chebyshev": "Chebyshev",
    "minkowski": "Lp",
}
MAIN = ("normalisation", "transform", "distance", "k")
"""The settings that addresses and commands spell out, even at their defaults."""
ANGLES = ("cosine", "pearson")
WITHOUT_MEANS = ("manhattan", "chebyshev", "minkowski")


def distance_name(distance: str) -> str:
    """Return a distance's name as it stands inside a sentence."""
    return DISTANCES[distance].replace("Cosine", "cosine")


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """How to turn a section into clusters. docs/methods.md defines each setting.

    A recipe is immutable, and :meth:`but` gives a changed copy. A value out of range, or settings
    that do not go together, raise :class:`imsdash.ImsdashError`.
    """

    normalisation: str = option(
        "none",
        "Normalisation",
        "Evens out how strongly each pixel was measured.",
        choices=NORMALISATIONS,
        stage=Stage.FEATURES,
    )
    transform: str = option(
        "log",
        "Transform",
        "Stops a few tall peaks from deciding everything.",
        choices={"none": "None", "binary": "Binary", "log": "Log"},
        stage=Stage.FEATURES,
    )
    distance: str = option(
        "cosine",
        "Distance",
        "Euclidean compares peak heights, cosine only their pattern.",
        choices=DISTANCES,
        stage=Stage.SPACE,
    )
    k: int = option(
        4,
        "Clusters (k)",
        "How many kinds of tissue to look for.",
        number=int,
        low=2,
        high=MOST_CLUSTERS,
        stage=Stage.CLUSTERS,
    )
    pca: int = option(
        0,
        "Components",
        "Keeps only this many main patterns (principal components); 0 keeps all.",
        number=int,
        high=100,
        stage=Stage.SPACE,
        metavar="Q",
    )
    method: str = option(
        "kmeans",
        "Method",
        "The rule that groups the pixels.",
        choices={name: method.label for name, method in METHODS.items()},
        stage=Stage.CLUSTERS,
    )
    linkage: str = option(
        "ward",
        "Linkage",
        "How the hierarchical method measures the gap between two groups.",
        choices={name: name.title() for name in ("single", "average", "complete", "ward")},
        stage=Stage.CLUSTERS,
    )
    som_radius: int = option(
        1,
        "Map radius",
        "With 1, neighbouring nodes of the self-organising map pull on each other.",
        number=int,
        high=1,
        stage=Stage.CLUSTERS,
    )
    fuzziness: float | None = option(
        None,
        "Fuzziness",
        "Higher values share pixels more evenly; by default it suits the data.",
        number=float,
        low=1.01,
        high=5,
        stage=Stage.CLUSTERS,
    )
    p: float = option(
        3.0,
        "Power p",
        "The exponent of the Lp distance.",
        number=float,
        low=1,
        high=20,
        stage=Stage.SPACE,
    )
    smooth: int = option(
        0,
        "Smoothing",
        "Averages each pixel with its neighbours within this many pixels.",
        number=int,
        high=5,
        stage=Stage.SPACE,
        metavar="RADIUS",
    )
    smoothing: str = option(
        "plain",
        "Kind of smoothing",
        "Keeping edges gives less weight to unlike neighbours.",
        choices={"plain": "Plain", "adaptive": "Keep edges"},
        stage=Stage.SPACE,
    )
    seed: int = option(
        0,
        "Seed",
        "The same seed always gives the same clusters.",
        number=int,
        high=2**32 - 1,
        stage=Stage.CLUSTERS,
    )
    bin_width: float | None = option(
        None,
        "Bin width (Da)",
        "Bins of one width, without recalibration; by default each molecule gets one column.",
        number=float,
        low=0.0001,
        high=1000,
        stage=Stage.BINS,
        metavar="DA",
    )
    bin_ppm: float | None = option(
        None,
        "Bin tolerance (ppm)",
        "Groups peaks within a set tolerance, without recalibration.",
        number=float,
        low=0.5,
        high=10_000,
        stage=Stage.BINS,
        metavar="PPM",
    )
    kernel: float | None = option(
        None,
        "Gaussian kernel (Da)",
        "Spreads each peak over nearby bins, with this deviation.",
        number=float,
        low=0.0001,
        high=1000,
        stage=Stage.BINS,
        metavar="DA",
    )
    calibrants: tuple[float, ...] = option(
        CALIBRANTS,
        "Calibrants (m/z)",
        "Standards sprayed evenly on the slide, which PIC relies on.",
        stage=Stage.FEATURES,
        **MZ_LIST,
    )
    without_mz: tuple[float, ...] = option(
        (),
        "Leave out m/z",
        "Peaks to ignore, such as calibrants or matrix.",
        stage=Stage.PEAKS,
        **MZ_LIST,
    )
    within: "tuple[Pixels, ...]" = option(
        (), "Only within", "Clusters these pixels alone.", stage=Stage.PEAKS, **_PIXELS
    )
    leave_out: "tuple[Pixels, ...]" = option(
        (), "Leave out", "Clusters all but these pixels.", stage=Stage.PEAKS, **_PIXELS
    )
    pixel_order: str = option(
        "position",
        "Pixel order",
        "The order from which samples are drawn; by position, that of a file's rows plays no part.",
        choices={"position": "Pixels by position", "file": "Pixels in file order"},
        stage=Stage.PEAKS,
    )
    split: "tuple[Pixels, ...]" = option(
        (),
        "Split",
        "Divides the cluster that best matches these pixels in two.",
        stage=Stage.SPLITS,
        **_PIXELS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distance in WITHOUT_MEANS:
            if METHODS[self.method].needs_means:
                raise ImsdashError(
                    "Manhattan, Chebyshev and Lp distance go only with PAM or hierarchical "
                    "clustering, as the other methods take means."
                )
            if self.method == "hierarchical" and self.linkage == "ward":
                raise ImsdashError(
                    "Ward linkage takes means, which suit no Lp distance but Euclidean."
                )
        fewest = (self.k - 1).bit_length()
        if (
            self.method == "pc-signs"
            and self.pca
            and not fewest <= self.pca <= MOST_SIGN_COMPONENTS
        ):
            raise ImsdashError(
                f"Sign clustering into {self.k} clusters takes from {fewest} to "
                f"{MOST_SIGN_COMPONENTS} components."
            )
        if self.method.startswith("bicluster") and (
            self.pca or self.smooth or self.distance == "pearson"
        ):
            raise ImsdashError(
                "Biclusters are made of the peaks themselves, so they go without PCA, smoothing "
                "and Pearson distance."
            )
        if self.bin_ppm and (self.bin_width or self.kernel):
            raise ImsdashError(
                "A ppm tolerance replaces the bin width and the kernel; set only one."
            )
        if self.k + len(self.split) > MOST_CLUSTERS:
            raise ImsdashError(f"With its splits, this makes more than {MOST_CLUSTERS} clusters.")

    def idle(self) -> set[str]:
        """Return the settings that have no effect, given the others."""
        idle = {name for method in METHODS.values() for name in method.settings}
        idle -= set(METHODS[self.method].settings)
        when = {
            "normalisation": self.transform == "binary",
            "calibrants": self.normalisation != "pic" or self.transform == "binary",
            "p": self.distance != "minkowski",
            "smoothing": not self.smooth,
        }
        return idle | {name for name, applies in when.items() if applies}

    def effective(self, stage: Stage = Stage.SPLITS) -> dict[str, Any]:
        """Return the settings on which the result of a stage depends."""
        idle = self.idle()
        return {
            name: self.defaults()[name] if name in idle else getattr(self, name)
            for name, spec in self.options().items()
            if spec.stage <= stage
        }

    @property
    def sets_bins(self) -> bool:
        """Whether the user has said how to bin, rather than leaving the columns to the data."""
        return bool(self.bin_width or self.bin_ppm or self.kernel)

    @property
    def data_name(self) -> str:
        """What the thesis calls the prepared data: raw, PIC, log, log-PIC, binary and so on."""
        if self.transform == "binary":
            return "binary"
        label = NORMALISATIONS[self.normalisation]
        parts = []
        if self.transform == "log":
            parts.append("log")
        if self.normalisation != "none":
            parts.append(label if label.isupper() else label.lower())
        return "-".join(parts) or "raw"

    def caption(self) -> str:
        """Describe the recipe, ending with k even where that is the default."""
        return f"{self.describe(Recipe(k=self.k))}, k = {self.k}"

    def describe(self, beside: "Recipe | None" = None) -> str:
        """Name the data, the distance and whatever else differs from ``beside`` or the defaults."""
        distance = distance_name(self.distance)
        parts, ours = [self.data_name, distance], self.effective()
        for name, theirs in (beside or Recipe()).effective().items():
            value, spec = ours[name], self.options()[name]
            if value == theirs or name in ("normalisation", "transform", "distance"):
                continue
            if spec.choices:
                parts.append(spec.choices[value])
            elif name in ("k", "pca"):
                parts.append(f"k = {value}" if name == "k" else f"{value or 'no'} PCs")
            elif spec.many:
                parts.append(f"{spec.label.lower()} ×{len(value)}")
            else:
                parts.append(f"{spec.label.lower()} {'auto' if value is None else f'{value:.12g}'}")
        return ", ".join(parts)
