"""Zip archives, which .npz and .xlsx files are."""

from zipfile import ZIP_STORED, ZipFile

from qednet.errors import require


def check_unpacked_size(archive: ZipFile, limit: int, remedy: str) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes are the ones to bound."""
    size = sum(member.file_size for member in archive.infolist() if member.compress_type != ZIP_STORED)
    require(
        size <= limit, f"it unpacks to {size / 2**30:,.1f} GiB, and the limit is {limit >> 30} GiB. {remedy}"
    )
