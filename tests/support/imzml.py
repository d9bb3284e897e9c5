"""Write imzML files, well-formed or in the ways that vendors do."""

import uuid
import zlib

import numpy as np

TYPES = {
    "f2": ("MS:1000520", "16-bit float"),
    "f4": ("MS:1000521", "32-bit float"),
    "f8": ("MS:1000523", "64-bit float"),
    "i1": ("IMS:1100000", "8-bit integer"),
    "i2": ("IMS:1100001", "16-bit integer"),
    "i4": ("MS:1000519", "32-bit integer"),
    "i8": ("MS:1000522", "64-bit integer"),
}
RUN = uuid.UUID(int=0x0123456789ABCDEF0123456789ABCDEF)


def term(accession, name, value="", more=""):
    ref = accession.partition(":")[0]
    return f'<cvParam cvRef="{ref}" accession="{accession}" name="{name}" value="{value}"{more}/>\n'


CENTROID, PROFILE = term("MS:1000127", "centroid spectrum"), term("MS:1000128", "profile spectrum")


def write(
    path,
    spectra,
    *,
    continuous=False,
    types=("f8", "f4"),
    compressed=False,
    content=CENTROID,
    settings="",
    each="",
    extra_array=False,
):
    """Write (position, m/z, intensity) triples, taking one at a time."""
    codec = (
        term("MS:1000574", "zlib compression")
        if compressed
        else term("MS:1000576", "no compression")
    )
    kinds = {"mz": ("MS:1000514", "m/z array"), "heights": ("MS:1000515", "intensity array")}
    groups = "".join(
        f'<referenceableParamGroup id="{name}">\n{term(*kind)}{term(*TYPES[code])}{codec}'
        "</referenceableParamGroup>\n"
        for (name, kind), code in zip(kinds.items(), types, strict=True)
    )
    mode = term("IMS:1000030", "continuous") if continuous else term("IMS:1000031", "processed")
    with path.open("w") as xml, path.with_suffix(".ibd").open("wb") as ibd:
        ibd.write(RUN.bytes)

        def array(values, code, head):
            data = np.asarray(values, f"<{code}").tobytes()
            data, offset = zlib.compress(data) if compressed else data, ibd.tell()
            ibd.write(data)
            return (
                f'<binaryDataArray encodedLength="0">\n{head}'
                + term("IMS:1000103", "external array length", len(values))
                + term("IMS:1000102", "external offset", offset)
                + term("IMS:1000104", "external encoded length", len(data))
                + "<binary/>\n</binaryDataArray>\n"
            )

        xml.write(
            '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
            '<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1">\n'
            f"<fileDescription><fileContent>\n{content}{mode}"
            f"{term('IMS:1000080', 'universally unique identifier', RUN)}"
            "</fileContent></fileDescription>\n"
            f"<referenceableParamGroupList>\n{groups}</referenceableParamGroupList>\n"
            "<scanSettingsList><scanSettings "
            f'id="scan">\n{settings}</scanSettings></scanSettingsList>\n'
            '<instrumentConfigurationList><instrumentConfiguration id="one"/>'
            '</instrumentConfigurationList>\n<run id="run"><spectrumList>\n'
        )
        axis = ""
        for index, (position, mz, intensity) in enumerate(spectra):
            if not (continuous and axis):
                axis = array(mz, types[0], '<referenceableParamGroupRef ref="mz"/>\n')
            arrays = axis + array(
                intensity, types[1], '<referenceableParamGroupRef ref="heights"/>\n'
            )
            if extra_array:
                mobility = term("MS:1003006", "mean inverse reduced ion mobility array")
                arrays = array(np.ones(len(mz)), "f4", mobility + term(*TYPES["f4"])) + arrays
            place = "".join(
                term(f"IMS:100005{at}", f"position {'xyz'[at]}", int(value))
                for at, value in enumerate(position)
            )
            xml.write(
                f'<spectrum id="s{index}" index="{index}" defaultArrayLength="0">\n{each}'
                f"<scanList><scan>\n{place}</scan></scanList>\n"
                f"<binaryDataArrayList>\n{arrays}</binaryDataArrayList>\n</spectrum>\n"
            )
        xml.write("</spectrumList></run></mzML>\n")
    return path


def spectra_of(section):
    return (
        ((x, y), *section.spectrum(at))
        for at, (x, y) in enumerate(zip(section.x, section.y, strict=True))
    )


def profiles(count, points=20_000, seed=0, shift_ppm=0.0, peaks=60, also=()):
    """Return planted m/z values, and spectra with those peaks on a sloping, noisy baseline."""
    rng, axis = np.random.default_rng(seed), np.geomspace(1000, 3000, points)
    places = 200 + (rng.permutation(points // 100 - 4)[:peaks] + rng.uniform(0.3, 0.7, peaks)) * 100
    planted = np.interp(places, np.arange(points), axis)
    planted = np.r_[[mz for mz in planted if all(abs(mz - each) > 5 for each in also)], also]
    heights = np.r_[
        np.exp(rng.uniform(np.log(20), np.log(600), len(planted) - len(also))), [3000] * len(also)
    ]
    centres = np.interp(planted * (1 + shift_ppm * 1e-6), axis, np.arange(points))
    clean = 300 * np.exp(-np.arange(points) / points * 3) + 40
    for centre, height in zip(centres, heights, strict=True):
        clean += height * np.exp(-(((np.arange(points) - centre) / 3) ** 2) / 2)
    spectra = (
        ((at % 100 + 1, at // 100 + 1), axis, clean + 4 * rng.standard_normal(points, np.float32))
        for at in range(count)
    )
    return np.sort(planted), spectra


def recall_and_precision(section, planted, ppm=100):
    near = np.abs(section.mz[:, None] / planted - 1) < ppm * 1e-6
    found = np.logical_or.reduceat(near, section.offsets[:-1])
    return found.mean(), near.any(axis=1).mean()
