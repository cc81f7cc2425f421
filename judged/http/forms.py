"""What a browser posts."""

from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from judged.errors import InputError
from judged.http.calls import MAX_BODY_BYTES, Call
from judged.services.refusals import converted, too_large

T = TypeVar("T")

MOST_PARTS = 1000
_LONGEST_PLAIN_FORM = 64 << 10  # the forms that take files are multipart, and larger


class Form(NamedTuple):
    fields: dict[str, str]
    files: dict[str, bytes]  # by file name

    def text(self, name: str) -> str:
        """A field's text, with the line ends that were typed: browsers send each as CR LF."""
        return self.fields.get(name, "").replace("\r\n", "\n")

    def read(self, shape: type[T], *names: str) -> T:
        """The request that these fields make up. One that is empty counts as not given."""
        return converted({name: self.text(name) for name in names if self.text(name)}, shape)


FORM = web.RequestKey("form", Form)


async def read_form(call: Call) -> Form:
    request = call.request
    if request.content_type == "application/zip":  # a package, which its handler reads as it comes
        return Form({"csrf": request.headers.get("X-CSRF", "")}, {})
    try:
        async with call.reading():
            if request.content_type == "multipart/form-data":
                return await _multipart(request)
            body = await request.read()
        if len(body) > _LONGEST_PLAIN_FORM:
            raise too_large(f"the form is over the limit of {_LONGEST_PLAIN_FORM >> 10} KiB")
        return Form(dict(parse_qsl(body.decode(), max_num_fields=MOST_PARTS)), {})
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError):  # aiohttp's parser raises each
        raise InputError("the form is malformed") from None


async def _multipart(request: web.Request) -> Form:
    form, reader = Form({}, {}), await request.multipart()
    for _ in range(MOST_PARTS + 1):
        part = await reader.next()
        if not isinstance(part, BodyPartReader):
            return form
        content = bytes(await part.read())
        if request.content.total_bytes > MAX_BODY_BYTES:
            raise too_large(f"the request is over the limit of {MAX_BODY_BYTES >> 20} MiB")
        if part.filename is None:
            form.fields[part.name or ""] = content.decode()
        elif part.filename in form.files:
            raise InputError(f"two files are named {part.filename}")
        elif part.filename:  # a file field that was left empty sends one with no name
            form.files[part.filename] = content
    raise too_large(f"the form is over the limit of {MOST_PARTS} fields and files")
