"""One molecule, one column: recalibrate the masses, then group the peaks as the data suggest."""
