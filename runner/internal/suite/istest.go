package suite

// IsTest reports whether a file is a test, a test's data or a hook.
func IsTest(file string) bool { return isTest(file) }
