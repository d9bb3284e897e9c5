"""What users have made for a dataset, with every reference turned into pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from imsdash.core.section import Pixels, Region
from imsdash.store.records import MarkRecord, NotFound, SlideRecord


@dataclass(frozen=True)
class Tissue:
    """Pixels that a person has named or coloured."""

    id: str
    name: str
    colour: str
    pixels: Pixels


@dataclass(frozen=True)
class Annotations:
    """One revision."""

    tissues: Mapping[str, Tissue] = field(default_factory=dict)
    regions: Mapping[str, Region] = field(default_factory=dict)
    region_owners: Mapping[str, str] = field(default_factory=dict)
    """In a study, the title of the member that a region belongs to, by the region's id."""
    mark: MarkRecord = field(default_factory=MarkRecord)
    cancer: Pixels | None = None
    """All that the mark refers to, as it is at this revision."""
    slide: SlideRecord | None = None

    def required_region(self, region_id: str) -> Region:
        """Return a region that an action names, which may have been deleted since."""
        if region_id not in self.regions:
            raise NotFound("This region no longer exists.")
        return self.regions[region_id]

    def region_title(self, region_id: str) -> str:
        """Return a region's name and, in a study, its section."""
        name, owner = self.regions[region_id].name, self.region_owners.get(region_id)
        return f"{name} in {owner}" if owner else name

    def namesakes(self, region_id: str) -> list[str]:
        """Return the ids of all regions with this one's name, its own included."""
        name = self.regions[region_id].name
        return [other for other, region in self.regions.items() if region.name == name]
