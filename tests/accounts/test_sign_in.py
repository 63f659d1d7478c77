from django.test import Client

from accounts import people
from tests.helpers import PASSWORD, browser_of, make_user


def sign_in(client, name, password):
    return client.post("/sign-in/", {"username": name, "password": password})


def test_ten_wrong_passwords_lock_that_name_alone(db, client):
    make_user("lead", "lead")
    make_user("other", "lead")
    for _ in range(10):
        sign_in(client, "lead", "wrong")
    locked = sign_in(client, "lead", PASSWORD)
    assert locked.status_code == 429
    assert b"Too many wrong passwords" in locked.content
    assert sign_in(client, "other", PASSWORD).status_code == 302


def test_a_form_without_its_csrf_token_is_refused(db):
    make_user("lead", "lead")
    assert sign_in(Client(enforce_csrf_checks=True), "lead", PASSWORD).status_code == 403


def test_pages_carry_a_strict_content_security_policy(db, client):
    policy = client.get("/sign-in/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_a_person_added_without_a_password_cannot_sign_in_with_an_empty_one(command, client):
    command("user", "add", "lead", "--role", "lead")
    assert sign_in(client, "lead", "").status_code == 200
    assert "_auth_user_id" not in client.session


def test_deactivation_ends_a_login_for_good(db):
    admin = make_user("admin", "admin")
    browser = browser_of(admin)
    assert browser.get("/people/").status_code == 200
    people.deactivate(admin, by=None)
    people.reactivate(admin, by=None)
    assert browser.get("/people/").status_code == 302


def test_an_admin_cannot_lock_themselves_out(db):
    admin = make_user("admin", "admin")
    browser = browser_of(admin)
    assert browser.post(f"/people/{admin.pk}/active/", {"active": "no"}).status_code == 400
    assert b"your own admin role" in browser.post(f"/people/{admin.pk}/", {"roles": ["lead"]}).content
    admin.refresh_from_db()
    assert (admin.is_active, admin.roles) == (True, ["admin"])


def test_user_add_refuses_a_weak_password_and_a_name_that_differs_only_in_case(command):
    weak = command("user", "add", "lead", "--role", "lead", "--password-stdin", stdin="password\n")
    assert (weak.exit_code, weak.stderr) == (2, "Error: This password is too common.\n")
    assert command("user", "add", "lead", "--role", "lead", "--password-stdin", stdin=PASSWORD).exit_code == 0
    assert "already exists" in command("user", "add", "Lead", "--role", "lead").stderr
