"""The `mirror` source, which copies a stream of a daemon on another machine."""

from benchside.client.mirror.driver import Mirror, MirrorSettings

__all__ = ["Mirror", "MirrorSettings"]
