"""imzML against pyimzml, the stored format, profile spectra and uploads."""

import numpy as np
from pyimzml.ImzMLParser import ImzMLParser
from scipy import ndimage, signal

import imsdash
from benchmarks.measure import heading, peak_gb, process, ratio, row, seconds, timed
from tests.support import imzml
from tests.support.browser import Screen, chromium
from tests.support.server import IMSDASH, Server


def with_pyimzml(path, convert=lambda mz, heights: (mz, heights)):
    with ImzMLParser(str(path)) as parser:
        return [convert(*parser.getspectrum(at)) for at in range(len(parser.coordinates))]


def scipy_peaks(mz, heights):
    smooth = ndimage.gaussian_filter1d(heights, 2)
    smooth -= ndimage.grey_opening(smooth, 280)
    level = np.median(smooth)
    found = signal.find_peaks(smooth, level + 5 * 1.4826 * np.median(np.abs(smooth - level)))[0]
    return mz[found], smooth[found]


def run(folder):
    heading(
        "Centroid imzML", "imsdash", "pyimzml", "Ratio", "Reopening it stored", "Against its imzML"
    )
    for pixels in (14_000, 100_000):
        section = imsdash.demo(pixels, 721).section
        path = imzml.write(folder / f"{pixels}.imzML", imzml.spectra_of(section))
        imsdash.write(section, stored := path.with_suffix(".imsdash"))
        ours, theirs, again = (
            timed(lambda read=read, source=source: read(source), 3)[0]
            for read, source in ((imsdash.read, path), (with_pyimzml, path), (imsdash.read, stored))
        )
        row(
            f"{pixels:,} pixels",
            seconds(ours),
            seconds(theirs),
            ratio(theirs, ours),
            seconds(again),
            ratio(ours, again),
        )

    planted, spectra = imzml.profiles(20_000, 50_000, seed=722, peaks=150)
    path = imzml.write(folder / "profile.imzML", spectra, continuous=True, content=imzml.PROFILE)
    size = path.with_suffix(".ibd").stat().st_size / 1e9
    heading(
        f"Profile imzML, {size:.1f} GB",
        "Time",
        "Peak memory",
        "Against pyimzml + scipy",
        "Recall",
        "Precision",
    )
    theirs = timed(lambda: with_pyimzml(path, scipy_peaks))[0]
    for smoother in ("gaussian", "spline", "wavelet"):
        out = folder / f"{smoother}.imsdash"
        time, peak = process(*IMSDASH, "convert", path, "--smoother", smoother, "--out", out)
        section = imsdash.read(out)
        some = section.spectra.keep_spectra(np.arange(len(section)) % 40 == 0)
        scores = (f"{score:.3f}" for score in imzml.recall_and_precision(some, planted, ppm=50))
        row(smoother, seconds(time), f"{peak:.2f} GB", ratio(theirs, time), *scores)

    heading("The same pair through the browser", "Time", "Server's peak memory")
    with chromium() as browser, Server(folder / "data") as server:
        screen = Screen(browser, f"{server.url}?page=sections").settle()
        row("idle", "–", f"{peak_gb(server.process.pid):.2f} GB")
        screen.page.set_default_timeout(3_600_000)
        screen.start_upload("Choose files…", path, path.with_suffix(".ibd"))
        time = timed(screen.page.locator(".import.pending").wait_for)[0]
        row("upload", seconds(time), f"{peak_gb(server.process.pid):.2f} GB")
        time = timed(screen.row("profile").wait_for)[0]
        row("import", seconds(time), f"{peak_gb(server.process.pid):.2f} GB")
