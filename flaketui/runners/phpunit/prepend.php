<?php
// PHP runs this before every script, as its auto_prepend_file. If the script is PHPUnit, it adds
// the arguments that write a report and leave the quarantined tests out.

namespace Flaketui;

final class PHPUnitCommand
{
    // The options whose value may be a word of its own that names a file or a folder.
    const TAKES_A_PATH = '/^(-c|-d|--(configuration|bootstrap|prepend|include-path|whitelist|filter|testsuite|(exclude-)?group'
        . '|cache-(directory|result-file)|\w+-baseline|log-.+|testdox-(html|text|xml)|coverage-(?!text).+))$/';

    private $words;
    private $results;
    private $configFolder;
    private $config;

    public static function instrument()
    {
        $results = getenv('FLAKETUI_RESULTS');
        $words = $_SERVER['argv'] ?? [''];
        if (!$results || !is_dir($results) || !preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename($words[0] ?? ''))) {
            return;
        }
        putenv('FLAKETUI_RESULTS');
        unset($_SERVER['FLAKETUI_RESULTS'], $_ENV['FLAKETUI_RESULTS']);
        $command = new self($words, $results);
        $command->leaveOut(json_decode(file_get_contents("$results/../php/exclusions.json"), true));
        $command->requestReport();
        $GLOBALS['argv'] = $_SERVER['argv'] = $command->words;
        $GLOBALS['argc'] = $_SERVER['argc'] = count($command->words);
    }

    /** The auto_prepend_file that this one took the place of. */
    public static function replacedFile()
    {
        $found = '';
        foreach (array_merge([php_ini_loaded_file()], explode(',', (string) php_ini_scanned_files())) as $ini) {
            $ini = trim((string) $ini);
            $file = $ini === '' ? null : (@parse_ini_file($ini)['auto_prepend_file'] ?? null);
            if ($file !== null && ($file === '' || realpath($file) !== __FILE__)) {
                $found = $file;
            }
        }
        return $found;
    }

    private function __construct(array $words, $results)
    {
        $this->words = $words;
        $this->results = $results;
        $given = $this->option('--configuration') ?? $this->option('-c') ?? '.';
        $files = [$given, "$given/phpunit.xml", "$given/phpunit.dist.xml", "$given/phpunit.xml.dist"];
        $file = in_array('--no-configuration', $words, true) ? false : current(array_filter($files, 'is_file'));
        $this->configFolder = $file ? dirname($file) : '.';
        $this->config = $file ? preg_replace('/<!--.*?-->/s', '', (string) @file_get_contents($file)) : '';
    }

    private function requestReport()
    {
        // PHPUnit writes one JUnit report, so ours would take the place of the project's.
        if ($this->option('--log-junit') === null && !preg_match('/<junit\b|type=.junit\b/', $this->config)) {
            array_splice($this->words, 1, 0, ["--log-junit=$this->results/phpunit-" . bin2hex(random_bytes(8)) . '.xml']);
        }
    }

    private function leaveOut(array $exclusions)
    {
        $places = $exclusions ? $this->places() : [];
        $exclusions = array_filter($exclusions, function ($each) use ($places) {
            return !$each['source'] || array_filter($places, function ($place) use ($each) {
                return strpos($each['source'] . DIRECTORY_SEPARATOR, $place . DIRECTORY_SEPARATOR) === 0;
            });
        });
        $own = $this->option('--filter');
        if (!$exclusions || ($own === null && $this->hasPhptTests())) {
            return;
        }
        $filter = self::combined(implode('|', array_column($exclusions, 'pattern')), (string) $own);
        if ($filter === null) {
            return;
        }
        foreach ($this->words as $at => $word) {
            if ($word === '--filter') {
                unset($this->words[$at], $this->words[$at + 1]);
            } elseif (strpos($word, '--filter=') === 0) {
                unset($this->words[$at]);
            }
        }
        array_splice($this->words, 1, 0, ['--filter', $filter]);
        $process = getmypid();
        register_shutdown_function(function () use ($exclusions, $process) {
            // A test may fork. Our turn comes last, since `exit` would cancel the later functions.
            if (getmypid() === $process) {
                register_shutdown_function(function () use ($exclusions) {
                    $this->noteLeftOut($exclusions);
                });
            }
        });
    }

    /** Only now is it known which classes PHPUnit loaded, and from which files. */
    private function noteLeftOut(array $exclusions)
    {
        foreach ($exclusions as $each) {
            if (!class_exists($each['class'], false) || ($each['method'] && !method_exists($each['class'], $each['method']))) {
                continue;
            }
            $class = new \ReflectionClass($each['class']);
            $files = [$class->getFileName(), ($each['method'] ? $class->getMethod($each['method']) : $class)->getFileName()];
            if ($each['source'] && !in_array($each['source'], array_map('realpath', $files), true)) {
                fwrite(STDERR, "flaketui: {$each['name']} in $files[0] was left out, but the quarantined one is in "
                    . "{$each['source']}. Name the tests' folder in the command, or rename one class.\n");
                exit(1);
            }
            file_put_contents("$this->results/left-out", "{$each['name']}\n", FILE_APPEND);
        }
    }

    /** A filter for the names that fit the user's own and not `$listed`. Null if there is none. */
    private static function combined($listed, $own)
    {
        $flags = 'i';
        if (preg_match('/^[^a-zA-Z0-9]/', $own) && @preg_match($own, '') !== false) {
            preg_match('/^\s*.(.*)[^a-zA-Z]([a-zA-Z]*)$/s', $own, $parts);
            list(, $own, $flags) = $parts;
        } elseif (preg_match('/^(.*?)#(\d+)(?:-(\d+))?$/', $own, $parts)) {
            $numbers = range((int) $parts[2], max((int) $parts[2], (int) ($parts[3] ?? 0)));
            $own = "$parts[1].*with data set #(?:" . implode('|', $numbers) . ')$';
        } elseif (strpos($own, '#') !== false && strpos($own, 'with data set') === false) {
            return null; // Versions of PHPUnit differ on what this means.
        } elseif (preg_match('/^(.*?)@(.+)$/', $own, $parts)) {
            $own = "$parts[1].*with data set \"$parts[2]\"$";
        }
        $pattern = "\\A(?!(?-imx:$listed))(?s:.*?)(?:$own)";
        foreach (['~', '%', '`', ';'] as $delimiter) {
            $filter = $delimiter . $pattern . $delimiter . $flags;
            if (strpos($pattern, $delimiter) === false && @preg_match($filter, '') !== false) {
                return $filter;
            }
        }
        return null;
    }

    /** The real paths of the files and folders that PHPUnit will look for tests in. */
    private function places()
    {
        $places = $this->pathArguments();
        if (!$places) {
            $wanted = $this->option('--testsuite');
            preg_match_all('~<testsuite\s[^>]*?name=["\']([^"\']*)(.*?)</testsuite>~s', $this->config, $suites, PREG_SET_ORDER);
            foreach ($suites as list(, $name, $body)) {
                if ($wanted === null || in_array($name, explode(',', $wanted), true)) {
                    preg_match_all('~<(?:directory|file)\b[^>]*>\s*([^<]*?)\s*</~', $body, $paths);
                    foreach ($paths[1] as $path) {
                        // A wildcard may stand for any number of folders, so the part before it counts.
                        $path = preg_replace('~[^/]*\*.*~', '', $path);
                        $places[] = preg_match('~^(/|\w:)~', $path) ? $path : "$this->configFolder/$path";
                    }
                }
            }
        }
        return array_filter(array_map('realpath', $places));
    }

    private function pathArguments()
    {
        $paths = [];
        foreach (array_slice($this->words, 1) as $before => $word) {
            if (!preg_match(self::TAKES_A_PATH, $this->words[$before]) && @file_exists($word)) {
                $paths[] = $word;
            }
        }
        return $paths;
    }

    /** From PHPUnit 10 on, any filter drops every .phpt test. */
    private function hasPhptTests()
    {
        $paths = $this->pathArguments();
        if (!$paths) {
            return strpos($this->config, 'phpt') !== false;
        }
        foreach ($paths as $path) {
            $files = is_dir($path)
                ? new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($path), 0, \RecursiveIteratorIterator::CATCH_GET_CHILD)
                : [$path];
            foreach ($files as $file) {
                if (substr((string) $file, -5) === '.phpt') {
                    return true;
                }
            }
        }
        return false;
    }

    /** The last value that the option is given. */
    private function option($name)
    {
        $value = null;
        $joined = strlen($name) > 2 ? "$name=" : $name;
        foreach ($this->words as $at => $word) {
            if ($word === $name) {
                $value = $this->words[$at + 1] ?? '';
            } elseif (strpos($word, $joined) === 0) {
                $value = substr($word, strlen($joined));
            }
        }
        return $value;
    }
}

PHPUnitCommand::instrument();
// Here, and not in a function, so that the file's variables are global as they would have been.
if (PHPUnitCommand::replacedFile() !== '') {
    require_once PHPUnitCommand::replacedFile();
}
