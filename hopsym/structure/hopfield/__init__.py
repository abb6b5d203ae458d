"""The equivalent Hopfield network, and the sizes of the architectures."""
