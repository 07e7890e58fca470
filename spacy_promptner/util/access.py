"""Who may read an output: its owner, group, mode and ACLs, which its successor takes over."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_ACLS = ("system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl")


def make_draft_file(draft: Path, target: Path) -> None:
    """Make an empty file that nobody can read who cannot read the target, file or folder."""
    draft.unlink(missing_ok=True)
    draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    if target.exists():
        copy_access(target, draft, keep=0o666, add=0o600)


def make_draft_folder(draft: Path, target: Path) -> None:
    """Make a closed folder, whose files get the group and the ACL that the target would give."""
    draft.mkdir(0o700 if target.exists() else 0o777, parents=True)
    if target.exists():
        copy_access(target, draft, keep=stat.S_ISGID, add=0o700)


def inherit_access(new: Path, old: Path) -> None:
    """Do `copy_access` throughout a folder. What is new gets the group of a setgid parent."""
    if not old.exists():
        return
    pairs = [(old / path.relative_to(new), path) for path in sorted(new.rglob("*"))]
    for before, path in [(old, new), *pairs]:
        if before.exists() and before.is_dir() == path.is_dir():
            copy_access(before, path)
        elif (parent := path.parent.stat()).st_mode & stat.S_ISGID:
            _chown(path, -1, parent.st_gid)
            if path.is_dir():
                path.chmod(path.stat().st_mode | stat.S_ISGID)


def copy_access(old: Path, new: Path, keep: int = 0o7777, add: int = 0) -> None:
    """keep, add: The bits of the mode to take over, and those to set in any case."""
    status = old.stat()
    mode = status.st_mode & keep | add
    _chown(new, -1, status.st_gid)
    if new.stat().st_gid != status.st_gid:
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everybody
    for name in _ACLS if hasattr(os, "setxattr") else ():
        with suppress(OSError):
            os.removexattr(new, name)
        with suppress(OSError):  # as where there is none
            os.setxattr(new, name, os.getxattr(old, name))
    with suppress(PermissionError):  # on a disk that has no modes
        new.chmod(mode)
    _chown(new, status.st_uid, -1)


def can_own(path: Path) -> bool:
    """Tell whether this process can give something new the owner and group of a path."""
    if not hasattr(os, "geteuid") or os.geteuid() == 0:
        return True
    status = path.stat()
    return status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups())


def _chown(path: Path, owner: int, group: int) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, owner, group)
