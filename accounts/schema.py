"""What the OpenAPI schema says of every endpoint."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            content = {"application/json": {"schema": ERROR}}
            operation["responses"]["4XX"] = {"description": "The request was refused.", "content": content}
            operation["responses"]["503"] = {"description": "The database cannot answer.", "content": content}
        return operation
