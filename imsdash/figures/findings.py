"""What an import found and what is in force, in plain words."""

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.options import as_text
from imsdash.core.recipe import Recipe
from imsdash.pipeline.clustering import Analysis
from imsdash.services.datasets import Dataset
from imsdash.store.records import SectionRecord


def findings(record: SectionRecord) -> list[str]:
    """Return what can be said of a section without opening its data."""
    contents = record.contents
    (width, height), (low, high) = contents.image_size, contents.mz_range
    pixels = f"{counted(contents.pixels, 'pixel')} in an image of {width} × {height}"
    if contents.empty_pixels:
        pixels += f", {contents.empty_pixels:,} of them without peaks"
    size_sentence = (
        "The file gives no pixel size, so maps are measured in pixels until you enter one."
    )
    if size := record.pixel_size_um:
        origin = ", as you entered it" if record.corrections.pixel_size else ""
        size_sentence = f"A pixel is {size[0]:g} × {size[1]:g} µm{origin}."
    kind = "picked from profile spectra" if contents.is_profile else "stored as peak lists"
    peaks = f"{counted(contents.peaks, 'peak')} from m/z {low:.1f} to {high:.1f}, {kind}."
    return [f"{pixels}.", size_sentence, peaks, *contents.notes]


def findings_in_data(dataset: Dataset) -> list[str]:
    """Say how a section's peaks become columns, and which of its calibrants it has."""
    recipe = Recipe.parse(dataset.members[0].corrections.recipe_texts())
    analysis = Analysis(dataset.section, recipe, dataset.cache)
    try:
        sentences = [analysis.columns_note()]
    except ImsdashError as error:
        sentences = [str(error)]
    shares = (analysis.calibrant_heights() > 0).mean(axis=0)
    present = [
        f"{as_text(mz)} in {share:.0%}"
        for mz, share in zip(recipe.calibrants, shares, strict=True)
        if share
    ]
    if present:
        return [*sentences, f"Calibrants found: m/z {', '.join(present)} of the pixels."]
    return [*sentences, "None of the calibrants was found, so PIC is not available."]
