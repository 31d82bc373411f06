"""The expected values come from release 0.1.0. If one changes, stored runs no longer verify."""

import pytest

from redherring.storage.checksums import fingerprint, fingerprint_files


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((), "4f53cda18c2baa0c0354bb5f"),
        (("text",), "3fe5850a7e2e9ae6b1f23c33"),
        (({"b": [1, 2.5, None], "a": True}, "café \U0001f600"), "fc042a0ffc3a15ab320eca92"),
        ((1,), "080a9ed428559ef602668b4c"),
        ((1.0,), "c2272c0a862f11de35da66ec"),
    ],
)
def test_fingerprint_is_frozen(parts, expected):
    assert fingerprint(*parts) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([], "cf1cbb66a638b4860a516671"),
        (["a"], "a49e88da196935f9f0aeb9f4"),
        (["a", "b"], "259e4689591e44cd6c6db012"),
        (["b", "a"], "259e4689591e44cd6c6db012"),
    ],
)
def test_fingerprint_files_is_frozen(tmp_path, names, expected):
    (tmp_path / "a").write_bytes(b"first\n")
    (tmp_path / "b").write_bytes(bytes(range(256)))
    assert fingerprint_files(tmp_path / name for name in names) == expected


def test_fingerprint_files_ignores_the_file_name(tmp_path):
    path = tmp_path / "renamed"
    path.write_bytes(b"first\n")
    assert fingerprint_files([path]) == "a49e88da196935f9f0aeb9f4"
