"""The cached stages from peak lists to clusters, and what builds on them."""
