from tests.real.suites import Suite

_TESTS = """package shop

import (
	"log"
	"os"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	code := m.Run()
	if os.Getenv("OUTSIDE") != "" {
		log.Fatal("the database is gone")
	}
	os.Exit(code)
}

func TestFlaky(t *testing.T) {
	if os.Getenv("FLAKE") != "" {
		t.Fatal("too slow")
	}
}

func TestLater(t *testing.T) {
	os.WriteFile(os.Getenv("MARKER"), nil, 0o600)
	if os.Getenv("CRASH") != "" {
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	if os.Getenv("BUG") != "" {
		t.Fatal("wrong")
	}
}
"""
COMMAND = "gotestsum -- -count=1 -vet=off ./..."

SUITES = {
    "go": Suite(
        COMMAND,
        {"go.mod": "module example.com/shop\ngo 1.19\n", "shop_test.go": _TESTS},
        {"more/more_test.go": "package more\nfunc broken() { missing() }\n"},
        f"{COMMAND} -failfast",
        flaky="TestFlaky",
        adapter=False,
    )
}
