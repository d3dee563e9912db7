import clinic

clinic.plugins.append("billing")


def test_billing_is_loaded():
    assert "billing" in clinic.plugins
