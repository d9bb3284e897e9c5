"""Name and colour tissues, and mark cancer."""

import re
from collections.abc import Sequence

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels
from imsdash.services.annotations import Annotations, Tissue
from imsdash.services.editor import Editor
from imsdash.store.records import MARK_ID, MarkRecord, NotFound, TissueRecord, clean_name, new_id

_SAME_TISSUE = 0.9
"""From this Jaccard index on, naming a cluster renames a tissue; below, it makes another."""


def tissue_like(annotations: Annotations, pixels: Pixels) -> Tissue | None:
    """Return the tissue that is all but the same as some pixels."""

    def overlap(tissue: Tissue) -> float:
        both = int(np.count_nonzero(tissue.pixels.mask & pixels.mask))
        return both / max(len(tissue.pixels) + len(pixels) - both, 1)

    best = max(reversed(list(annotations.tissues.values())), key=overlap, default=None)
    return best if best and overlap(best) >= _SAME_TISSUE else None


def name_pixels(editor: Editor, pixels: Pixels, name: str, colour: str) -> None:
    """Give a cluster's pixels a name and a colour. Either may be empty."""
    known = tissue_like(editor.dataset.annotations, pixels)
    if known:
        change_tissue(editor, known.id, name, colour)
    elif name.strip() or colour:
        _store(editor, new_id(), pixels, name, colour)


def change_tissue(editor: Editor, tissue_id: str, name: str, colour: str) -> None:
    """Rename or recolour a tissue. With neither a name nor a colour, it is forgotten."""
    tissue = editor.dataset.annotations.tissues.get(tissue_id)
    if tissue is None:
        raise NotFound("This tissue no longer exists.")
    if name.strip() or colour:
        _store(editor, tissue_id, tissue.pixels, name, colour, before=tissue.name)
    else:
        editor.commit(f"forgetting {tissue.name or 'a colour'}", {tissue_id: None})


def _store(
    editor: Editor, tissue_id: str, pixels: Pixels, name: str, colour: str, before: str = ""
) -> None:
    colour = colour.lower()
    if not re.fullmatch("(#[0-9a-f]{6})?", colour):
        raise ImsdashError("A colour is written like #2f6fb0.")
    name = clean_name(name) if name.strip() else ""
    if name == before:
        description = f"colouring {name or 'a cluster'}"
    else:
        description = f"naming {name}" if name else f"removing the name {before}"
    record = TissueRecord(editor.dataset.store_pixels(pixels), name, colour)
    editor.commit(description, {tissue_id: record})


def mark_pixels(editor: Editor, pixels: Pixels, name: str) -> None:
    """Make a cluster's pixels the whole cancer mark."""
    mark = MarkRecord(pixel_sets=(editor.dataset.store_pixels(pixels),))
    editor.commit(f"marking {name} as cancer", {MARK_ID: mark})


def mark_regions(editor: Editor, region_ids: Sequence[str]) -> None:
    """Add regions to the cancer mark. They replace a marked cluster."""
    annotations = editor.dataset.annotations
    names = [annotations.required_region(region_id).name for region_id in region_ids]
    if not names:
        return
    mark = MarkRecord(regions=tuple(dict.fromkeys([*annotations.mark.regions, *region_ids])))
    editor.commit(f"marking {names[0]} as cancer", {MARK_ID: mark})


def unmark_region(editor: Editor, region_id: str) -> None:
    """Take one region out of the cancer mark."""
    annotations = editor.dataset.annotations
    name = annotations.required_region(region_id).name
    if region_id not in annotations.mark.regions:
        return
    rest = tuple(other for other in annotations.mark.regions if other != region_id)
    editor.commit(f"unmarking {name}", {MARK_ID: MarkRecord(regions=rest) if rest else None})


def clear_mark(editor: Editor) -> None:
    """Mark nothing as cancer."""
    editor.commit("removing the cancer mark", {MARK_ID: None})
