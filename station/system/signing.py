"""The owner's key, and its signature on a model. RAUC checks systems with the same certificate."""

from pathlib import Path
from tempfile import TemporaryDirectory

from station.errors import StationError
from station.programs import Failed, run
from station.vision.bundle import MANIFEST_FILE, SIGNATURE_FILE, bundle_file, load_bundle

from .places import HERE

KEY_FILE, CERTIFICATE_FILE = "owner.key", "owner.pem"
OPENSSL = ("openssl", "pkeyutl", "-rawin", "-digest", "sha256")


def make_key(keys: Path) -> None:
    key, certificate = keys / KEY_FILE, keys / CERTIFICATE_FILE
    if key.exists() or certificate.exists():
        raise StationError(f"{keys} already holds a key, which your stations may depend on.")
    keys.mkdir(mode=0o700, parents=True, exist_ok=True)
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:3072", "-noenc", "-days", "36500"),
        *("-subj", "/CN=Station owner", "-keyout", key.absolute(), "-out", certificate.absolute()),
    )


def sign_model(model: str, keys: Path, output: Path) -> None:
    """Writes the ZIP that a station takes."""
    bundle, key = load_bundle(model), (keys / KEY_FILE).absolute()
    if not key.is_file():
        raise StationError(f"{key} is missing. `make key` makes one.")
    with TemporaryDirectory() as scratch:
        signed, signature = Path(scratch, MANIFEST_FILE), Path(scratch, SIGNATURE_FILE)
        signed.write_bytes(bundle.files()[MANIFEST_FILE])
        run(*OPENSSL, "-sign", "-inkey", key, "-in", signed, "-out", signature)
        output.write_bytes(bundle.zipped({SIGNATURE_FILE: signature.read_bytes()}))


def check_signature(model: Path, certificate: Path = HERE.certificate) -> None:
    """Of a bundle's folder or ZIP. Where no owner's certificate is installed, any model passes."""
    if not certificate.exists():
        return
    with TemporaryDirectory() as scratch:
        signed, signature = Path(scratch, MANIFEST_FILE), Path(scratch, SIGNATURE_FILE)
        for copy in (signed, signature):
            if not (content := bundle_file(str(model), copy.name)):
                raise StationError("The model is not signed. Sign it with `make sign-model`.")
            copy.write_bytes(content)
        try:
            key = ("-certin", "-inkey", certificate)
            run(*OPENSSL, "-verify", *key, "-in", signed, "-sigfile", signature)
        except Failed:
            raise StationError("The model's signature is not that of the owner.") from None
