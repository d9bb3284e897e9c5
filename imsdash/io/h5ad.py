"""AnnData .h5ad files, in and out."""

import warnings
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from imsdash.core import limits
from imsdash.core.arrays import F64, Array
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Section
from imsdash.io.cells import plain
from imsdash.io.files import foreign_parser
from imsdash.io.scan import Batch, Positions, Scan
from imsdash.io.tables import mz_in

_KIND = "an AnnData file"
_COORDINATES = (("x", "y"), ("ion_image_pixel_x", "ion_image_pixel_y"))
_SMALL_PARTS = ("obs", "var", "obsm/spatial", "uns/imsdash")


def read(path: Path) -> Scan:
    """Read positions and m/z values. A dense matrix stays on disk until it is needed."""
    with foreign_parser(_KIND), h5py.File(path) as file, warnings.catch_warnings(action="ignore"):
        _check(file)
        parts: list[Any] = [
            anndata.io.read_elem(file[name]) if name in file else None for name in _SMALL_PARTS
        ]
        obs, var, spatial, about = parts
        mz, about = _mz(var), about or {}
        matrix = anndata.io.read_elem(file["X"]) if isinstance(file["X"], h5py.Group) else None
        if (file["X"] if matrix is None else matrix).shape != (len(obs), len(mz)):
            raise ImsdashError(
                "Its matrix X does not have one row for each pixel and one column for each m/z."
            )
        if matrix is not None:
            matrix.check_format(full_check=True)
            matrix = matrix.tocsr()
        # Stored values that come in unbroken runs may be a profile, whose zeros then matter.
        lists = matrix is not None and (bool(about) or not _in_runs(matrix))
        size = about.get("pixel_size_um")
        pixel_size_um = None if size is None else (float(size[0]), float(size[1]))
        places, synthetic = _positions(obs, spatial), bool(about.get("synthetic"))

    def read_batch(start: int, stop: int) -> Batch:
        if matrix is not None:
            rows = matrix[start:stop]
            if lists:
                return Batch(np.diff(rows.indptr), mz[rows.indices], rows.data)
            return Batch.of_matrix(mz, rows.toarray())
        with foreign_parser(_KIND), h5py.File(path) as file:
            return Batch.of_matrix(mz, file["X"][start:stop].astype(np.float64))

    counts = np.diff(matrix.indptr) if matrix is not None and lists else np.full(len(obs), len(mz))
    return Scan(
        format="AnnData",
        counts=counts,
        read=read_batch,
        shared_mz=mz,
        synthetic=synthetic,
        pixel_size_um=pixel_size_um,
        profile=False if about or lists else None,
        **places._asdict(),
    )


def _in_runs(matrix: Any) -> bool:
    steps = np.diff(matrix.indices[:1_000_000])
    return bool(2 * np.count_nonzero(steps == 1) > len(steps))


def _check(file: h5py.File) -> None:
    """Refuse, before loading anything, what reaches into other files or would not fit in memory."""
    loaded = 0

    def visit(name: str, link: Any) -> None:
        nonlocal loaded
        item = None if isinstance(link, h5py.ExternalLink) else file[name]
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise ImsdashError("It keeps part of its data in other files. Save it as one file.")
        if isinstance(item, h5py.Dataset) and name.startswith((*_SMALL_PARTS, "X/")):
            loaded += item.nbytes

    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda *link: links.append(link))
    for link in links:
        visit(*link)
    limits.require(loaded, 4 * limits.UNPACKED_BYTES, "bytes when unpacked")
    if "X" not in file:
        raise ImsdashError("It has no matrix X.")


def _mz(var: pd.DataFrame) -> F64:
    named = [column for column in var if plain(str(column)) in ("mz", "mass")]
    values = list(var[named[0]]) if named else [mz_in(str(name)) for name in var.index]
    if None in values or (not named and values == list(range(1, len(values) + 1))):
        raise ImsdashError('It has no var["mz"], and its feature names are not m/z values.')
    return np.array(values, np.float64)


def _positions(obs: pd.DataFrame, spatial: Any) -> Positions:
    for x, y in _COORDINATES:
        if x in obs and y in obs:
            z = obs["z"].to_numpy(float) if "z" in obs and obs["z"].nunique() > 1 else None
            return Positions(obs[x].to_numpy(float), obs[y].to_numpy(float), z)
    if spatial is None:
        raise ImsdashError(
            'It has no positions: neither obs["x"] and obs["y"], nor obsm["spatial"].'
        )
    across, down, *more = np.asarray(spatial, float).T
    return Positions(across, down, more[0] if more and np.ptp(more[0]) else None)


def write(
    path: Path, section: Section, matrix: sparse.csr_array, mz: F64, labels: Array | None = None
) -> None:
    """Write pixels by m/z values, with positions in each of the places that other tools look."""
    obs = pd.DataFrame(section.coordinates(), index=np.arange(len(section)).astype(str))
    obs["ion_image_pixel_x"], obs["ion_image_pixel_y"] = section.grid.column, section.grid.row
    if labels is not None:
        obs["cluster"] = pd.Categorical(labels)
    about: dict[str, Any] = {"name": section.title, "synthetic": section.synthetic}
    if section.pixel_size_um:
        about["pixel_size_um"] = np.array(section.pixel_size_um)
    anndata.AnnData(
        X=sparse.csr_matrix(matrix),
        obs=obs,
        var=pd.DataFrame({"mz": mz}, index=[f"mz_{value!r}" for value in mz.tolist()]),
        obsm={"spatial": np.c_[section.x, section.y]},
        uns={"imsdash": about},
    ).write_h5ad(path)
