package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// A call is a set of functions, and the shell line that does what they do.
type call struct {
	languages string
	functions string // "*.name" has any qualifier; "self.name" is a method of a string or path
	line      string // $1 and $2 stand for its arguments
}

// Two kinds of call need more than their arguments put into a line.
const (
	runs  = "runs"
	opens = "opens"
)

const (
	reads    = "cat < $1"
	writes   = "cat > $1"
	loadsEnv = "cat $1" // .env, if it is given no path
	socket   = "cat < /dev/tcp/"
	connects = socket + "$1"
)

// starters start a command or a script.
var starters = []call{
	{"python", `os.system os.popen os.execl os.execlp os.execv os.execvp os.execve os.execvpe os.posix_spawn os.posix_spawnp
		subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen subprocess.getoutput
		subprocess.getstatusoutput asyncio.create_subprocess_shell asyncio.create_subprocess_exec pty.spawn pexpect.run pexpect.spawn`, runs},
	{"node", `*.execSync *.spawnSync *.execFile *.execFileSync *.execa *.execaSync exec spawn child_process.exec
		child_process.spawn shelljs.exec Bun.spawn`, runs},
	{"ruby", `system exec spawn sh Kernel.system Kernel.exec Kernel.spawn Process.spawn IO.popen Open3.capture2 Open3.capture2e
		Open3.capture3 Open3.popen2 Open3.popen2e Open3.popen3 PTY.spawn`, runs},
	{"perl", "system exec readpipe CORE.system", runs},
	{"php", "system exec shell_exec passthru popen proc_open", runs},
	{"lua awk", "system os.execute io.popen", runs},
	{"perl ruby", "open", opens}, // It may open a pipe.
	{"python", "runpy.run_path execfile", "python $1"},
	{"python", "pip.main pip._internal.main", "pip $1"},
	{"python", "exec eval", "python -c $1"},
	{"node", "fork child_process.fork", "node $1"},
	{"node", "eval", "node -e $1"},
	{"ruby", "load", "ruby $1"},
	{"ruby", "eval", "ruby -e $1"},
	{"perl", "do", "perl $1"},
	{"perl", "eval", "perl -e $1"},
	{"python node ruby perl", "os.chdir process.chdir Dir.chdir chdir", "cd $1"},
}

// accessors use a file or a connection. They count only in the line's own
// code: a project's programs hold many that a given run never reaches.
var accessors = []call{
	{"python", "open io.open codecs.open gzip.open self.open pandas.read_csv pandas.read_json configparser.ConfigParser.read", opens},
	{"node", "fs.openSync fs.open", opens},
	{"ruby php lua", "File.open File.new fopen io.open", opens},
	{"python", "self.read_text self.read_bytes", reads},
	{"python node ruby", "dotenv.load_dotenv dotenv.dotenv_values dotenv.config Dotenv.load", loadsEnv},
	{"node", "*.readFileSync *.readFile *.createReadStream *.readTextFile *.readTextFileSync Bun.file", reads},
	{"ruby php", "File.read File.readlines File.foreach File.binread IO.read IO.readlines readfile", reads},
	{"python", "self.write_text self.write_bytes self.touch os.truncate", writes},
	{"node", "*.writeFileSync *.writeFile *.appendFileSync *.appendFile *.createWriteStream *.writeTextFile Bun.write", writes},
	{"ruby php", "File.write File.binwrite IO.write FileUtils.touch file_put_contents", writes},
	{"python node ruby perl php", "os.mkdir os.makedirs self.mkdir *.mkdirSync fs.mkdir Dir.mkdir FileUtils.mkdir FileUtils.mkdir_p mkdir make_path", "mkdir $1"},
	{"python node ruby perl php lua", `os.remove os.unlink os.rmdir self.unlink self.rmdir *.unlinkSync fs.unlink
		File.delete File.unlink FileUtils.rm FileUtils.rm_f unlink rmdir`, "rm $1"},
	{"python node ruby perl", "shutil.rmtree *.rmSync *.rmdirSync fs.rm FileUtils.rm_r FileUtils.rm_rf rmtree remove_tree", "rm -r $1"},
	{"python node ruby perl php", `shutil.copy shutil.copy2 shutil.copyfile shutil.copytree *.copyFileSync *.cpSync fs.copyFile
		FileUtils.cp FileUtils.cp_r copy`, "cp $1 $2"},
	{"python node ruby perl php", "shutil.move os.rename os.replace self.rename *.renameSync fs.rename File.rename FileUtils.mv rename", "mv $1 $2"},
	{"python node ruby perl", "os.symlink os.link *.symlinkSync File.symlink FileUtils.ln_s symlink", "ln -s $1 $2"},
	{"python node", "os.chmod self.chmod *.chmodSync", "chmod $2 $1"},
	{"python node", "os.chown shutil.chown *.chownSync", "chown $2 $1"},
	{"python", `requests.get requests.post requests.put requests.patch requests.delete requests.head requests.Session.get requests.Session.post
		httpx.get httpx.post httpx.put httpx.delete httpx.Client.get httpx.Client.post aiohttp.ClientSession.get aiohttp.ClientSession.post *.urlopen *.urlretrieve
		http.client.HTTPConnection http.client.HTTPSConnection socket.create_connection socket.socket.connect socket.gethostbyname
		socket.getaddrinfo smtplib.SMTP smtplib.SMTP_SSL ftplib.FTP telnetlib.Telnet paramiko.SSHClient.connect nltk.download`, connects},
	{"python", "requests.request httpx.request urllib3.request urllib3.PoolManager.request", socket + "$2"},
	{"node", "fetch http.get https.get http.request https.request axios axios.get axios.post got WebSocket dns.lookup dns.resolve", connects},
	{"node", "net.connect net.createConnection tls.connect", socket + "$2"},
	{"ruby", `Net.HTTP.get Net.HTTP.get_response Net.HTTP.get_print Net.HTTP.post Net.HTTP.post_form Net.HTTP.start
		URI.open TCPSocket.new TCPSocket.open`, connects},
	{"perl", "get getprint getstore LWP.Simple.get HTTP.Tiny.new.get HTTP.Tiny.new.post LWP.UserAgent.new.get IO.Socket.INET.new", connects},
	{"php", "fsockopen curl_init", connects},
	{"php", "file_get_contents", opens},
}

func (s *scanner) callFor(function string) *call {
	function = strings.Replace(function, "fs.promises.", "fs.", 1)
	anyQualifier := "*." + function[strings.LastIndexByte(function, '.')+1:]
	find := func(calls []call) *call {
		for i, c := range calls {
			if s.is(c.languages) && (shell.Listed(c.functions, function) || shell.Listed(c.functions, anyQualifier)) {
				return &calls[i]
			}
		}
		return nil
	}
	if c := find(starters); c != nil || !s.inline {
		return c
	}
	return find(accessors)
}

// call emits the line for a call, if it has one, and returns its result.
func (s *scanner) call(function string, args []value) value {
	var positional []value
	for _, arg := range args {
		if arg.key == "" && arg.fields == nil || shell.Listed("args cmd url file mode", arg.key) {
			positional = append(positional, arg)
		} else if i := slices.IndexFunc(arg.fields, func(field value) bool { return shell.Listed("host hostname", field.key) }); i >= 0 {
			positional = append(positional, arg.fields[i])
		}
	}
	bare := len(positional) == 0
	if bare {
		positional = []value{{}}
	}
	switch c := s.callFor(function); {
	case c != nil && c.line == loadsEnv && !shell.Known(positional[0].String()):
		s.fillLine(reads, []value{text(".env")})
	case shell.Listed("unittest.mock.patch mock.patch", function):
		s.mocked[positional[0].String()] = true
	case c == nil || bare || s.mocked[function] && strings.HasPrefix(c.line, socket):
	case c.line == runs:
		s.run(positional, args)
	case c.line == opens:
		s.open(listOf(positional...).words)
	default:
		s.fillLine(c.line, positional)
	}
	return s.result(function, positional)
}

// result follows the functions by which a path or a command is commonly put together.
func (s *scanner) result(function string, args []value) value {
	first := args[0].String()
	switch function {
	case "require", "__import__", "importlib.import_module", "import":
		return module(first)
	case "str", "String", "self.strip", "self.resolve", "self.absolute", "os.path.abspath", "os.path.realpath", "shlex.quote",
		"URI", "URI.parse", "URL", "urllib.request.Request", "shutil.which", "util.promisify", "promisify":
		return args[0]
	case "os.path.expanduser", "self.expanduser", "File.expand_path":
		if rest, ok := strings.CutPrefix(first, "~"); ok {
			return text(s.home + rest)
		}
		return args[0]
	case "pathlib.Path.home", "os.homedir":
		return text(s.home)
	case "os.getenv", "os.environ.get", "getenv":
		if first == "HOME" {
			return text(s.home)
		}
	case "os.path.dirname", "path.dirname", "File.dirname":
		if first != shell.Unknown {
			return text(path.Dir(first))
		}
	case "pathlib.Path", "os.path.join", "path.join", "path.resolve", "File.join", "self.joinpath":
		return text(strings.Join(listOf(args...).words, "/"))
	case "shlex.split", "self.split":
		return listOf(value{words: strings.Fields(first), list: true})
	case "self.join":
		if words := listOf(args[1:]...).words; !args[0].list && len(first) == 1 {
			return text(strings.Join(words, first))
		}
	case "self.format":
		return text(s.fill(token{text: first, holes: true}))
	}
	return value{member: function}
}

// run emits a command that is given as a line or as words.
func (s *scanner) run(positional, all []value) {
	words := listOf(positional[0]).words
	for _, arg := range positional[1:] {
		// In the other languages, what else follows the command is an option or a callback.
		if arg.list || s.is("ruby perl") || s.is("python") && len(arg.words) > 0 {
			words = listOf(value{words: words}, arg).words
		}
	}
	if len(words) > 1 && path.Base(words[0]) == path.Base(words[1]) { // The exec family names the program twice.
		words = words[1:]
	}
	line := shell.Quote(words)
	if len(words) == 1 {
		line = words[0]
	}
	for _, arg := range all {
		for _, option := range append(slices.Clip(arg.fields), arg) {
			if shell.Listed("cwd chdir", option.key) {
				line = changeTo(option.String()) + line
			}
		}
	}
	s.emit(line)
}

// open emits the use of a file, a URL or a pipe, given a name and a mode.
func (s *scanner) open(words []string) {
	words = append(slices.Clip(words), "", "", "")
	target, mode := words[0], words[1]
	if s.is("perl") { // After the handle comes a mode and a name, or both in one.
		target = cmp.Or(words[2], strings.Trim(words[1], "+<> "))
		mode = strings.Repeat("w", strings.Count(words[1], ">"))
		if shell.Listed("-| |-", words[1]) {
			target = "|" + strings.Join(words[2:], " ")
		}
	}
	switch {
	case strings.HasPrefix(target, "|") || strings.HasSuffix(target, "|"):
		s.emit(strings.Trim(target, "|"))
	case !s.inline:
	case strings.Contains(target, "://"):
		s.fillLine(connects, []value{text(target)})
	case len(mode) <= 3 && strings.ContainsAny(mode, "wax+"):
		s.fillLine(writes, []value{text(target)})
	default:
		s.fillLine(reads, []value{text(target)})
	}
}

func (s *scanner) fillLine(line string, args []value) {
	first, second := args[0].String(), shell.Unknown
	if len(args) > 1 {
		second = args[1].String()
	}
	// Programs compute most of their paths; asking about each would stop them all.
	isStarter := slices.ContainsFunc(starters, func(c call) bool { return c.line == line })
	if first == "" || !isStarter && !strings.HasPrefix(line, socket) && strings.HasPrefix(first, shell.Unknown) && strings.HasPrefix(second, shell.Unknown) {
		return
	}
	if line == "cd $1" {
		s.folder = changeTo(first)
		return
	}
	s.emit(strings.NewReplacer("$1", quote(first), "$2", quote(second)).Replace(line))
}

// changeTo starts a line in dir. Unlike a shell, these languages stop if it is missing.
func changeTo(dir string) string { return "cd " + quote(dir) + " || exit\n" }

func quote(word string) string { return shell.Quote([]string{word}) }

func (s *scanner) emit(line string) {
	line = s.folder + line
	s.size += len(line)
	s.overLimit = s.overLimit || s.size > shell.MaxWork
	s.lines = append(s.lines, line)
}
