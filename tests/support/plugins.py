"""Plugins that exist only for one test."""

import textwrap

from streamdet._daemon.plugins.registry import Registry


def install_plugin(folder, name, source):
    """Lays out a package with an entry point, as pip would. It is found once `folder` is on the path."""
    (folder / f"{name}.py").write_text(textwrap.dedent(source))
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[streamdet]\n{name} = {name}\n")


def registry_with(*classes):
    """The installed plugins, and these."""
    registry = Registry.installed()
    for cls in classes:
        (catalogue,) = (one for one in registry.catalogues.values() if issubclass(cls, one.base))
        registry.admit(cls, catalogue, "test")
    return registry
