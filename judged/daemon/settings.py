"""The optional settings file."""

import grp
import tomllib
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from judged.errors import InputError
from judged.http.oidc import Provider
from judged.packages.model import Feedback
from judged.sandbox import SandboxName
from judged.services.quotas import Count, Quotas

_Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class DaemonSettings(Quotas, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of judge.toml, beside those of `Quotas`."""

    workers: Annotated[int, Meta(ge=0, le=1024)] | None = None
    sandbox: SandboxName = "native"
    fleet: str | None = None  # HOST:PORT to take workers at, or the URL of an existing NATS cluster
    fleet_ca: str | None = None  # the file of the certificate that has signed that cluster's
    scale_command: str = ""
    admin_group: str | None = None
    feedback: Feedback = "progress"  # for problems that state none
    connections_per_address: Count = 4096  # over TCP; a whole room may share an address
    trusted_proxies: tuple[str, ...] = ()  # addresses or networks whose X-Forwarded headers count
    oidc: Provider | None = None
    login_header: str = ""  # in which a trusted proxy names the student
    url: str = ""  # at which people reach the pages, for slips; by default the one that is listened on
    print_command: tuple[str, ...] = ()  # a program and its arguments; it gets the text on its standard input
    print_pages: Count = 10  # at a time
    lease_seconds: _Seconds = 10
    drain_seconds: _Seconds = 30
    judging_seconds: _Seconds | None = None


def read_settings(path: Path) -> DaemonSettings:
    try:
        return _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None


def _checked(written: dict[str, object]) -> DaemonSettings:
    values = {key.lower().replace("-", "_"): value for key, value in written.items()}
    if len(values) < len(written):
        raise ValueError("a setting is given twice, in different spellings")
    for key in "feedback", "sandbox":
        if isinstance(word := values.get(key), str):
            values[key] = word.strip().lower()
    settings = msgspec.convert(values, DaemonSettings, strict=False)
    for proxy in settings.trusted_proxies:
        ip_network(proxy)
    if settings.login_header and not settings.trusted_proxies:
        raise ValueError("login_header counts only from trusted_proxies; list them")
    if settings.admin_group is not None:
        try:
            grp.getgrnam(settings.admin_group)
        except KeyError:
            raise ValueError(f"this machine has no group named {settings.admin_group}") from None
    return settings
