"""k-means started from the sign clustering (Conway 2016, section 6.7)."""

from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.methods.pc_signs import sign_labels


def run(task: Task) -> Outcome:
    """Converge from that one start, which is not random."""
    return Outcome(task.kmeans(start=sign_labels(task)).labels)
