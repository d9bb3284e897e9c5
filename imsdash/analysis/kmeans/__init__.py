"""k-means with Euclidean or cosine distance, for sparse and dense matrices."""

from imsdash.analysis.kmeans.engine import Clustering, cluster_rows, kmeans

__all__ = ["Clustering", "cluster_rows", "kmeans"]
