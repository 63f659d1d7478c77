import pytest
from django.test import Client

from tests.helpers import api_of, make_user


@pytest.fixture
def admin(db):
    return api_of(make_user("admin", "admin"))


def status_with(secret, path="/api/v1/feed/"):
    return Client().get(path, headers={"Authorization": f"Bearer {secret}"}).status_code


def test_an_admin_adds_a_person_whose_link_works(admin):
    added = admin.post("/api/v1/people/", {"name": "lead-1", "roles": ["lead"]})
    assert added.status_code == 201
    assert "new_password1" in Client().get(added.json()["password_link"], follow=True).text
    assert admin.get("/api/v1/people/").json()["people"][1] == {
        "name": "lead-1",
        "roles": ["lead"],
        "active": True,
        "last_login": None,
    }
    assert admin.post("/api/v1/people/", {"name": "Lead-1", "roles": ["lead"]}).status_code == 409
    assert admin.post("/api/v1/people/", {"name": "x", "roles": ["owner"]}).status_code == 400
    assert admin.post("/api/v1/people/nobody/link/").status_code == 404


def test_a_token_follows_its_owners_roles_until_it_is_revoked(admin):
    make_user("platform", "integration")
    made = admin.post("/api/v1/tokens/", {"person": "platform", "days": 7, "read_only": True}).json()
    assert (status_with(made["secret"]), status_with(made["secret"], "/api/v1/tokens/")) == (200, 403)
    listed = admin.get("/api/v1/tokens/")
    assert listed.json()["tokens"][-1] == made["token"]
    assert made["secret"] not in listed.text

    assert admin.put("/api/v1/people/platform/roles/", {"roles": ["analyst"]}).json()["roles"] == ["analyst"]
    assert status_with(made["secret"]) == 403
    assert admin.post(f"/api/v1/tokens/{made['token']['number']}/revoke/").json()["status"] == "revoked"
    assert status_with(made["secret"]) == 401


def test_deactivating_ends_tokens_for_good(admin):
    make_user("platform", "integration")
    secret = admin.post("/api/v1/tokens/", {"person": "platform"}).json()["secret"]
    assert admin.post("/api/v1/people/platform/deactivate/").json()["active"] is False
    assert admin.post("/api/v1/people/platform/reactivate/").json()["active"] is True
    assert status_with(secret) == 401


def test_an_admin_cannot_lock_themselves_out(admin):
    assert admin.post("/api/v1/people/admin/deactivate/").status_code == 400
    assert admin.put("/api/v1/people/admin/roles/", {"roles": ["lead"]}).status_code == 400
    assert admin.get("/api/v1/people/admin/").json()["roles"] == ["admin"]
