"""The base of every API view, and of what it returns."""

from typing import Any, cast

from pydantic import BaseModel, ConfigDict
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from accounts.models import Role, User


class Reply(BaseModel):
    """What an endpoint returns. Its annotations are the reply's schema, so the two cannot drift apart."""

    model_config = ConfigDict(
        from_attributes=True,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
    )


def respond(reply: Reply, status: int = 200) -> Response:
    return Response(reply.model_dump(mode="json"), status=status)


class Endpoint(APIView):
    roles: tuple[Role, ...] = (Role.ADMIN,)
    # For methods other than GET, where they differ from `roles`.
    write_roles: tuple[Role, ...] = ()
    # False where a POST only computes, so that a read-only token may send it.
    writes = True

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def body(self, shape: type[Serializer]) -> dict[str, Any]:
        return validated(shape, self.request.data)

    def query(self, shape: type[Serializer]) -> dict[str, Any]:
        return validated(shape, self.request.query_params)


def validated(shape: type[Serializer], data: Any) -> dict[str, Any]:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
