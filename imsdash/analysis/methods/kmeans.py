"""k-means (Conway 2016, sections 5.1 and 5.2)."""

from imsdash.analysis.methods import Outcome, Task


def run(task: Task) -> Outcome:
    """Cluster by k-means."""
    return Outcome(task.kmeans().labels)
