"""The names that a draft may use without a fact: those of test runners and of their languages."""

import builtins
import keyword
import sys

_PLAYWRIGHT = """
page context browser request response route locator frame frameLocator test expect testInfo
getByRole getByText getByLabel getByPlaceholder getByAltText getByTitle getByTestId contentFrame
first last nth filter hasText hasNotText has hasNot and or all count click dblclick tap hover focus
blur fill clear press pressSequentially type check uncheck setChecked selectOption setInputFiles
dragTo dragAndDrop dispatchEvent scrollIntoViewIfNeeded evaluate evaluateAll boundingBox screenshot
textContent innerText innerHTML inputValue getAttribute allTextContents allInnerTexts isVisible
isHidden isEnabled isDisabled isChecked isEditable elementHandle ElementHandle goto reload goBack
close url title content keyboard mouse move down up waitFor waitForURL waitForResponse
waitForRequest waitForEvent waitForFunction waitForLoadState waitForSelector waitForTimeout
waitForNavigation waitUntil addLocatorHandler removeLocatorHandler addInitScript addStyleTag unroute
unrouteAll routeFromHAR fulfill abort continue fallback fetch ok status json text body method
headers finished newPage newContext storageState clearCookies addCookies setViewportSize
emulateMedia reducedMotion clock install fastForward runFor pauseAt setFixedTime setSystemTime
toBeVisible toBeHidden toBeAttached toBeEnabled toBeDisabled toBeChecked toBeEditable toBeEmpty
toBeFocused toBeInViewport toBeOK toHaveText toContainText toHaveValue toHaveValues toHaveCount
toHaveURL toHaveTitle toHaveAttribute toHaveClass toContainClass toHaveCSS toHaveId toHaveJSProperty
toHaveRole toHaveAccessibleName toHaveScreenshot toMatchAriaSnapshot toPass poll soft not describe
configure serial parallel mode step slow skip fixme fail only use extend info beforeEach afterEach
beforeAll afterAll setTimeout setDefaultTimeout timeout actionTimeout navigationTimeout retries
workers workerIndex parallelIndex fullyParallel globalSetup globalTeardown webServer baseURL
reuseExistingServer timezoneId locale viewport trace video name exact state force trial intervals
visible hidden attached detached load domcontentloaded networkidle browserName playwright npx
playwright.config.ts playwright.config.js retain-on-failure on-first-retry show-trace data-testid
outputPath outputDir attach retry repeatEachIndex project saveAs suggestedFilename accept dismiss
on once off pages frames mainFrame owner postData postDataJSON post put delete exposeFunction
setOffline setExtraHTTPHeaders grantPermissions cookies tracing start stop launch launchOptions
headless channel dependencies forbidOnly maxFailures ariaSnapshot selectText routeWebSocket
framedetached frameattached framenavigated requestfailed requestfinished pageerror dialog popup
aria-busy pointer-events z-index install-deps
"""
_JEST = """
jest vi vitest it fn mock spyOn toBe toEqual toStrictEqual toContain toContainEqual toMatch
toMatchObject toMatchSnapshot toBeCloseTo toBeTruthy toBeFalsy toBeNull toBeDefined toBeUndefined
toBeGreaterThan toBeLessThan toHaveLength toHaveBeenCalled toHaveBeenCalledWith toThrow resolves
rejects useFakeTimers useRealTimers advanceTimersByTime runAllTimers resetModules resetAllMocks
restoreAllMocks clearAllMocks mockReturnValue mockResolvedValue runInBand findByText findByRole
"""
_JAVASCRIPT = """
await async const let var function new return if else true false null undefined typeof this catch
Promise race resolve then Date now Math random JSON Object Array length includes endsWith startsWith
push sort window document localStorage sessionStorage AbortController AbortSignal signal console log
setInterval clearTimeout requestAnimationFrame addEventListener querySelector DOMContentLoaded
round floor ceil trunc toFixed toPrecision toString toLocaleString toISOString getTime parseInt
parseFloat Number String Map Set Intl NumberFormat DateTimeFormat stringify parse trim split slice
replace concat map find some every reduce forEach entries assign structuredClone allSettled finally
onclick useEffect crypto randomUUID process env npm node Node.js disabled
"""
_PYTHON = """
pytest fixture autouse scope session module mark parametrize xfail skipif raises approx monkeypatch
setattr setitem delitem setenv delenv chdir tmp_path tmp_path_factory capsys caplog addfinalizer
conftest.py setup_function teardown_function setup_method teardown_method setup_module
teardown_module setUp tearDown setUpClass tearDownClass addCleanup patch MagicMock return_value
xdist xdist_group randomly freezegun freeze_time time_machine PYTHONHASHSEED seed sleep monotonic
today utcnow deepcopy update get pop append items keys values join wait Event Lock Thread gather
environ listdir cache_clear lru_cache self python
"""
_OTHERS = """
t Parallel Cleanup TempDir Setenv sync WaitGroup Mutex Eventually go BeforeEach AfterEach Awaitility
git show diff log blame checkout switch stash revert bisect
flaketui hunt verify reproduce quarantine add curl
GitHub GitLab JavaScript TypeScript GraphQL WebSocket WebSockets DevTools OAuth WebDriver iFrame
"""
NAMES = frozenset({
    *f"{_PLAYWRIGHT}{_JEST}{_JAVASCRIPT}{_PYTHON}{_OTHERS}".split(),
    *keyword.kwlist, *dir(builtins), *dir(str), *dir(list), *dir(dict), *dir(set),
    *sys.stdlib_module_names,
})  # fmt: skip
