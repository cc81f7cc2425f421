"""The endpoints for toolchain images."""

from judged.http.calls import Call, Routes
from judged.schema.images import ImageList, ImageQuery, ImageView, RemovedImage
from judged.services import permissions

route = Routes()


@route("GET /v1/images")
async def listing(call: Call) -> ImageList:
    return ImageList(call.services.images.listing(call.account))


@route("PUT /v1/images/{name}")
async def add(call: Call) -> ImageView:
    permissions.require(call.account, "set up")  # before the query can be found wanting
    return await call.services.images.add(
        call.account, call.part("name"), call.query(ImageQuery), call.upload()
    )


@route("DELETE /v1/images/{name}")
async def remove(call: Call) -> RemovedImage:
    return await call.services.images.remove(call.account, call.part("name"))
