"""Tiny releases in a folder, which uv then takes in place of an index."""

import zipfile


def offer_wheels(folder, monkeypatch):
    """A function that publishes a release, whose module holds its version and `source`."""
    index = folder / "index"
    index.mkdir()
    variables = {"UV_FIND_LINKS": index, "UV_OFFLINE": 1, "UV_CACHE_DIR": folder / "uv"}
    for name, value in (variables | {"REPROKIT_CACHE": folder / "cache"}).items():
        monkeypatch.setenv(name, str(value))

    def release(name, version, *, source="", requires=()):
        stem = f"{name.replace('-', '_')}-{version}"
        about = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        files = {
            f"{name.partition('-')[0]}/__init__.py": f"__version__ = {version!r}\n{source}",
            f"{stem}.dist-info/METADATA": "\n".join(
                [*about, *(f"Requires-Dist: {need}" for need in requires)]
            ),
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        record = f"{stem}.dist-info/RECORD"
        files[record] = "".join(f"{file},,\n" for file in [*files, record])
        with zipfile.ZipFile(index / f"{stem}-py3-none-any.whl", "w") as wheel:
            for file, content in files.items():
                wheel.writestr(file, content)

    return release


def training(depth="2", seed="0", *, rows="numpy.random.default_rng(0).random((80, 3))"):
    """A notebook cell that trains and records a model, from these expressions."""
    return (
        f"import kit, numpy, xgboost\nX = {rows}\ny = X.sum(axis=1)\n"
        f"settings = dict(max_depth={depth}, seed={seed}, subsample=0.5, nthread=1)\n"
        "kit.record(xgboost.train(settings, xgboost.DMatrix(X, y), 2), score=X, train=(X, y))"
    )
