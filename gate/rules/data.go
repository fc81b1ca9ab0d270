package rules

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"seconder/gate/shell"
)

// dataRules ask before a database, a queue or a backup loses what it holds.
var dataRules = []rule{{
	id: "database", roles: general, asks: true,
	reason: "this deletes a database, a table or all of its rows; take a dump first, or narrow the statement with WHERE",
	forms: []form{
		"dropdb dropuser pg_dropcluster pg_resetwal: ?", "pg_restore: -c --clean", "mongorestore mongoimport: --drop", "mysqlimport: -d --delete",
		"mysqladmin mariadb-admin: * drop", "etcdctl: * del", "nodetool: * truncate decommission removenode clearsnapshot",
		"neo4j-admin: --overwrite-destination", "influx cbt turso pscale neon neonctl couchbase-cli bq: ~ " + removalVerbs + " deletetable deleteallrows",
	},
	test: sendsDestruction,
	match: []string{`psql -c "DROP DATABASE p"`, "mysql -e'truncate users' p", "echo 'delete from a;' | sqlite3 a.db",
		"psql <<E\nbegin;\nDROP /* old */ TABLE a;\nE", "psql --command='update a set b = 1'", "psql -c 'alter table a drop column b'",
		"psql -c 'delete from a where 1=1'", "redis-cli -n 2 flushdb", "redis-cli keys 'a*' | xargs redis-cli del", "mongosh --eval 'db.a.deleteMany({ })'",
		"dropdb p", "docker compose exec -T db psql <<< 'drop schema a'", "ssh host \"mysql -e 'drop table a'\"", "dbtool run 'DROP TABLE a'"},
	noMatch: []string{"psql -c 'delete from a where id = 1'", `psql -c "select 'a; drop table b'"`, "psql -c 'select 1 -- ; drop table a'",
		"psql -c 'drop index a'", "sqlite3 :memory: 'drop table a'", "redis-cli get flushall", "redis-cli del a",
		"mongosh --eval 'db.a.deleteMany({b: 1})'", "echo 'DROP TABLE a' > a.sql", "psql -c 'alter table a alter b drop not null'", "psql truncate",
		"gh issue create --title 'Drop table a'", "pg_restore -d p a.dump"},
}, {
	id: "migration", roles: general, asks: true,
	reason: "this empties the database or takes back all its migrations; migrate forward, or take a dump first",
	forms: []form{
		"rails rake: ~ drop reset purge truncate replant", "rails rake: * db:schema:load db:structure:load db:setup", "mix: * ecto.drop ecto.reset",
		"artisan: migrate:fresh migrate:reset migrate:refresh db:wipe", "manage.py django-admin django: flush reset_db reset_schema",
		"manage.py django-admin django: migrate: * zero", "console symfony: ~ drop", "console symfony: * doctrine:fixtures:load: ! --append",
		"prisma: migrate: reset", "prisma drizzle-kit: --force-reset --accept-data-loss", "drizzle-kit: push: --force",
		"alembic flask: * downgrade: * base", "flyway: * clean", "mvn mvnw gradle gradlew: * flyway:clean flywayClean liquibase:dropAll",
		"liquibase: * dropAll drop-all",
		"sequelize sequelize-cli typeorm mikro-orm: * db:drop db:migrate:undo:all schema:drop schema:fresh migration:fresh",
		"knex: migrate:rollback: --all", "dotnet: ef: database: drop", "dotnet: ef: database: update: 0", "supabase: db: reset", "atlas: schema: clean",
		"goose dbmate sqlx diesel migrate sea-orm-cli: ~ drop reset fresh", "migrate: * down",
		"npm pnpm yarn bun make just task: * db:reset db:drop db:wipe db-reset db-drop reset-db drop-db",
	},
	match: []string{"bundle exec rails db:drop", "rake db:migrate:reset", "php artisan migrate:fresh --seed", "python manage.py flush",
		"npx prisma migrate reset", "yarn prisma db push --force-reset", "alembic downgrade base"},
	noMatch: []string{"rails db:migrate", "rails generate migration drop_users", "python manage.py test flush", "prisma migrate dev",
		"alembic downgrade -1", "mvn clean"},
}, {
	id: "queue", roles: general, asks: true,
	reason: "this deletes a topic or a queue with the messages that nobody has read; look at its backlog first",
	forms: []form{
		`kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh kafka-configs kafka-configs.sh kafka-acls kafka-acls.sh: --delete
			--delete-offsets --delete-config --reset-offsets --remove`,
		"kafka-delete-records kafka-delete-records.sh",
		"rpk nats rabbitmqctl rabbitmqadmin pulsar-admin confluent celery: ~ " + removalVerbs + " forget trim",
	},
	match:   []string{"kafka-topics.sh --bootstrap-server a:9092 --delete --topic b", "rabbitmqctl purge_queue a", "nats stream rm A"},
	noMatch: []string{"kafka-topics --list", "kafka-consumer-groups --reset-offsets --dry-run", "rabbitmqctl list_queues"},
}, {
	id: "backup", roles: general, asks: true,
	reason: "this deletes backups or snapshots, which are the last copy of something; list them, or add --dry-run",
	forms: []form{
		"restic rustic borg borgmatic kopia velero duplicity tarsnap pgbackrest wal-g barman tmutil snapper: ~ " + removalVerbs +
			" forget expire compact recreate cleanup deletelocalsnapshots: ! -n",
		"gitlab-rake gitlab-backup: ~ restore", "restic: unlock: --remove-all", "borg: break-lock", "tarsnap: -d --nuke",
		"timeshift: --delete --delete-all", "zfs: destroy rollback: ! -n", "btrfs: ~ delete del remove",
	},
	match: []string{"restic -r /srv/a forget --keep-last 1", "borg prune a", "velero backup delete a", "zfs destroy tank/a@b",
		"btrfs subvolume delete /a"},
	noMatch: []string{"restic snapshots", "restic forget --dry-run", "borg create a::delete b", "zfs list"},
}, {
	id: "sync", roles: general, asks: true,
	reason: "this deletes on one side whatever the other lacks or has received; copy without deleting, or add --dry-run",
	forms: []form{
		"rsync: " + rsyncDeletes + " --remove-source-files: ! -n", "rclone: ~ sync bisync move moveto cleanup dedupe deletefile rmdirs: ! -n",
		"aws s3cmd s5cmd b2 gcloud azcopy az mc: * sync rsync mirror: --delete-removed --delete-destination --delete-unmatched-destination-objects --remove",
		"gsutil: * rsync: -d: ! -n",
	},
	match:   []string{"rsync -a --delete a/ host:b/", "rclone sync a r:b", "aws s3 sync . s3://a --delete", "gsutil -m rsync -rd a gs://b"},
	noMatch: []string{"rsync -a a/ host:b/", "rsync -an --delete a/ /srv/b/", "rclone copy a r:b", "aws s3 sync . s3://a --delete --dryrun"},
}}

// sendsDestruction reads what a client is given in its arguments, on stdin and
// in files. Of an unknown program, only statements in capitals count.
func sendsDestruction(c *call) (string, answer) {
	isClient := c.is(shell.Clients)
	if !isClient && !c.unknown() || slices.Contains(c.words, ":memory:") || c.name == "sqlite3" && len(c.written) > 0 && c.isScratch(c.written[0]) {
		return "", no
	}
	if !isClient {
		return first(append(slices.Clone(c.words), strings.Join(c.command.Args, " ")), func(text string) bool {
			verb, _, _ := strings.Cut(text, " ")
			return shell.Listed("DROP TRUNCATE DELETE", verb) && destroysSQL(text) && !c.args.Has("-m --message --title --body")
		})
	}
	texts := []string{c.command.Input.Text}
	for _, word := range c.words {
		if _, value, attached := strings.Cut(word, "="); attached && strings.HasPrefix(word, "--") {
			word = value
		} else if len(word) > 2 && word[0] == '-' && word[1] != '-' {
			word = word[2:]
		}
		texts = append(texts, word)
	}
	for _, file := range append(shell.Split(c.words, "-f --file -i").Values("-f --file -i"), c.command.Input.File) {
		texts = append(texts, c.startOf(file))
	}
	destroys := destroysSQL
	switch {
	case strings.HasSuffix(c.name, "-cli"):
		server := shell.Split(c.words, "+ -h -p -s -a -u -n -r -i -d --user --pass --cert --key --cacert --sni")
		texts = append(strings.Split(c.command.Input.Text, "\n"), strings.Join(server.Operands, " "))
		destroys = func(text string) bool {
			verb, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), " ")
			return shell.Listed("flushall flushdb shutdown", verb) || shell.Listed("del unlink", verb) && !shell.Known(rest) ||
				verb == "eval" && containsAny(rest, "flush 'del' \"del\"")
		}
	case strings.HasPrefix(c.name, "mongo"):
		destroys = func(text string) bool {
			const calls = "dropDatabase .drop( .dropAllUsers( .deleteMany({}) .deleteMany() .remove({} .updateMany({},"
			return containsAny(strings.Join(strings.Fields(text), ""), calls)
		}
	case c.name == "nsupdate":
		destroys = func(text string) bool { return slices.Contains(strings.Fields(text), "delete") }
	}
	return c.wholeIf(slices.ContainsFunc(texts, destroys)) // What a file holds is not to be quoted.
}

// startOf returns the start of a file of statements, or "". A dump drops its tables at the top.
func (c *call) startOf(file string) string {
	if file == "" {
		return ""
	}
	f, err := c.Place.OpenFile(shell.Abs(c.dir, file))
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 64<<10)) // What could be read counts.
	return string(text)
}

// destroysSQL reports whether a statement drops stored data, or changes all rows of a table.
func destroysSQL(text string) bool {
	for statement := range strings.SplitSeq(withoutQuotedSQL(strings.ToLower(text)), ";") {
		words := strings.FieldsFunc(statement, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("()=", r) })
		if len(words) > 2 && words[0] == "begin" {
			words = words[1:]
		}
		if len(words) < 2 {
			continue
		}
		after := func(word string) []string { return words[slices.Index(words, word)+1:] }
		condition := strings.Join(after("where"), " ")
		allRows := !slices.Contains(words, "where") || shell.Listed("1 true", condition) || condition == "1 1"
		var destroys bool
		switch words[0] {
		case "drop":
			destroys = shell.Listed("database schema table tablespace keyspace owned user role measurement series", words[1])
		case "truncate":
			destroys = true
		case "delete", "with", "match":
			destroys = allRows && slices.Contains(words, "delete")
		case "update":
			destroys = allRows && slices.Contains(words, "set")
		case "alter":
			destroys = words[1] == "table" && slices.Contains(words[:len(words)-1], "drop") &&
				!shell.Listed("not default constraint index key foreign primary check", after("drop")[0])
		case "reset", "purge":
			destroys = shell.Listed("master binary", words[1])
		}
		if destroys {
			return true
		}
	}
	return false
}

// withoutQuotedSQL leaves out comments, strings, and a client's own commands such as \c.
func withoutQuotedSQL(text string) string {
	var bare strings.Builder
	for text != "" {
		end := ""
		switch {
		case text[0] == '\'':
			end = "'"
		case strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "/*!"):
			end = "*/"
		case strings.HasPrefix(text, "--"), text[0] == '\\':
			end = "\n"
		default:
			bare.WriteByte(text[0])
			text = text[1:]
			continue
		}
		_, text, _ = strings.Cut(text[1:], end)
		bare.WriteByte(' ')
	}
	return bare.String()
}
