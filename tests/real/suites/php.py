from tests.real.suites import Suite

_TESTS = """<?php
namespace Shop;

class ShopTest extends \\PHPUnit\\Framework\\TestCase {
    public function testFlaky() { $this->assertFalse(getenv('FLAKE')); }
    public function testLater() {
        touch(getenv('MARKER'));
        if (getenv('CRASH')) exec('kill -9 ' . getmypid());
        $this->assertFalse(getenv('BUG'));
    }
    public static function tearDownAfterClass(): void {
        if (getenv('OUTSIDE')) throw new \\Exception('the database is gone');
    }
}
"""


def config(attributes="", more=""):
    suites = (
        '<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>'
    )
    return f'<phpunit cacheResult="false" {attributes}>{suites}{more}</phpunit>'


SUITES = {
    "phpunit": Suite(
        "phpunit",
        {"phpunit.xml": config(), "tests/ShopTest.php": _TESTS},
        {"tests/MoreTest.php": "<?php class MoreTest extends Missing {}"},
        "phpunit --stop-on-failure",
        flaky="testFlaky",
        adapter=False,
        names_crashed_test=False,
    )
}
