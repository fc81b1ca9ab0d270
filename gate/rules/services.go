package rules

import (
	"slices"
	"strings"

	"seconder/gate/shell"
)

const (
	// deletionVerbs mean the same in any program.
	deletionVerbs = "delete destroy purge terminate wipe erase nuke"
	// removalVerbs mean it in a program that manages stored data.
	removalVerbs = deletionVerbs + " remove rm del rb drop truncate prune flush clear reset uninstall deregister"
)

// serviceRules ask before something is lost on a server, in a cluster or in a container.
var serviceRules = []rule{{
	id: "infrastructure", roles: general, asks: true,
	reason: "this destroys resources, or the state that tracks them, with no look at a plan; show the plan or preview, and let the user apply it",
	forms: []form{
		"terraform tofu terragrunt: * destroy force-unlock taint", "terraform tofu terragrunt: * apply: --destroy --auto-approve --replace",
		"terraform tofu terragrunt: state workspace: rm push delete", "pulumi: ~ destroy down dn rm delete",
		"pulumi: up update: -y --yes -f --skip-preview",
		"cdk cdktf sam serverless sls sst amplify copilot kops eksctl skaffold vagrant juju nomad: ~ " + removalVerbs, "deck: ~ reset sync", "azd: down",
		"vboxmanage: unregistervm: --delete",
	},
	match: []string{"terraform destroy", "tofu -chdir=a apply -destroy", "terraform apply -auto-approve", "terraform state rm a.b", "pulumi stack rm a",
		"npx cdk destroy", "vagrant destroy -f"},
	noMatch: []string{"terraform plan -destroy", "terraform apply a.plan", "terraform state list", "terraform destroy -help", "pulumi preview", "cdk diff"},
}, {
	id: "cloud-delete", roles: general, asks: true,
	reason: "this deletes a resource, stored objects or secrets of a cloud account, which has no undo; list or describe them, and let the user delete them",
	forms: []form{
		`aws awslocal gcloud gsutil az azd azcopy doctl hcloud linode-cli vultr-cli scw oci ibmcloud openstack aliyun heroku fly flyctl vercel netlify
			firebase railway render supabase wrangler fastly s3cmd s5cmd b2 mc mcli rclone ceph rados rbd hdfs vault bao consul doppler op infisical algolia
			splunk stripe circleci: ~ ` + removalVerbs,
		"aws: * schedule-key-deletion close-account put-secret-value update-secret", "az: * untag", "netlify: env:clone",
		"heroku fly flyctl netlify supabase mc: ~ unset", "vault bao: ~ disable revoke", "splunk: clean", "stripe: * roll", "gitlab-runner: unregister",
		"hdfs hadoop: * dfs fs: -r -m",
	},
	test: func(c *call) (string, answer) {
		return c.wholeIf(c.name == "aws" && c.args.Has("--change-batch") && strings.Contains(strings.Join(c.words, " "), "DELETE"))
	},
	match: []string{"aws --profile a ec2 terminate-instances --instance-ids i-1", "aws s3 rb s3://a", "gcloud run services delete a",
		"az group delete -n a", "gsutil -m rm -r gs://a", "heroku pg:reset", "vault secrets disable a"},
	noMatch: []string{"aws s3 ls", "aws configure get region", "aws s3 cp delete s3://a", "aws lambda invoke --function-name delete-user out",
		"aws ec2 terminate-instances --dry-run", "aws s3 rm help", "gcloud help compute instances delete", "gcloud config unset project", "az vm delete -h"},
}, {
	id: "container", roles: general, asks: true,
	reason: "this deletes volumes, or containers and images that may hold the only copy of their data; " +
		"stop them instead, or remove one stopped container by name",
	forms: []form{
		"docker podman nerdctl: volume network secret stack service machine pod: rm remove prune",
		"docker podman nerdctl: system container image: prune reset", "docker podman nerdctl: rm rmi: -f --force -v --volumes -a --all",
		"docker podman nerdctl: container image: rm remove: -f --force -v --volumes -a --all", "docker: swarm: leave",
		"docker-compose podman-compose: down rm: -v --volumes --rmi", "docker-compose podman-compose: rm: -f --force",
		"virsh: undefine vol-delete vol-wipe pool-delete snapshot-delete",
	},
	test: func(c *call) (string, answer) {
		return c.wholeIf(c.is("docker podman nerdctl") && c.args.Operand(0) == "rm" && slices.Contains(c.args.Operands, shell.Unknown))
	},
	match: []string{"docker volume rm a", "docker rm $(docker ps -aq)", "docker system prune -af", "docker rm -fv a", "docker compose -f a.yml down -v",
		"podman system reset"},
	noMatch: []string{"docker rm a", "docker run --rm -v a:/b alpine", "docker compose down", "docker compose --env-file .env ps", "docker builder prune",
		"docker exec -it a bash"},
}, {
	id: "cluster", roles: general, asks: true,
	reason: "this deletes or evicts what runs in a cluster, with the data on its volumes; add --dry-run=client, or look with get first",
	forms: []form{
		"kubectl oc k: delete drain", "kubectl oc k: replace apply: --force --prune", "helm: upgrade rollback: --force", "helm: uninstall delete del un",
		"helmfile: ~ destroy delete", "kind k3d minikube kubeadm talosctl flux argocd istioctl linkerd: ~ " + removalVerbs,
	},
	match: []string{"kubectl -n a delete pvc b", "kustomize build . | kubectl delete -f -", "helm uninstall a", "kind delete cluster", "kubeadm reset"},
	noMatch: []string{"kubectl delete pod a --dry-run=client", "kubectl auth can-i delete pods", "kubectl apply --server-side --force-conflicts -f a",
		"kubectl logs delete-job", "helm repo remove a"},
}, {
	id: "forge-delete", roles: general, asks: true,
	reason: "this deletes or withdraws a repository, a branch, a release, an issue or a secret for everyone; leave it to the user",
	forms: []form{
		"gh glab hub tea: ! search alias extension pr mr api: ~ delete remove rm", "gh glab: repo: archive transfer",
		"gh: repo: sync edit: --force --visibility", "gh: pr: close: -d --delete-branch",
	},
	match:   []string{"gh repo delete a/b --yes", "gh release delete-asset v1 a", "glab variable delete A", "gh run delete 1"},
	noMatch: []string{"gh pr merge --delete-branch", "gh issue create --title delete", "gh search issues delete", "gh cache delete a"},
}, {
	id: "registry", roles: general, asks: true,
	reason: "a registry never takes back a published version, and a withdrawn one breaks those who depend on it; add --dry-run, or leave it to the user",
	forms: []form{
		"npm pnpm yarn bun cargo poetry uv hatch flit pdm: publish unpublish deprecate yank", "yarn: npm: publish",
		"npm: owner dist-tag access: rm remove revoke", "cargo gem: owner: -r --remove", "gem: push yank", "twine: upload",
		"mvn mvnw: * deploy release:perform", "gradle gradlew: * publish", "dotnet: nuget: push delete", "nuget: push delete",
		"pod: trunk: push delete deprecate", "mix: hex.publish hex.retire", "vsce ovsx: publish unpublish", "crane skopeo oras regctl: ~ delete rm",
	},
	match:   []string{"npm unpublish a@1", "npm publish", "cargo yank --version 1.0.0", "skopeo delete docker://a/b"},
	noMatch: []string{"npm publish --dry-run", "npm uninstall a", "gradle publishToMavenLocal", "docker push a/b"},
}, {
	id: "http-delete", roles: general, asks: true,
	reason: "this request deletes something on a server; GET it first, and let the user confirm",
	test:   requestsDeletion,
	match: []string{"curl -X DELETE https://a.io/v1/b", "curl -sXDELETE localhost:9200/a", "http delete a.io/b", "gh api --method=DELETE repos/a/b",
		"curl -d @q.json https://a.io/b/_delete_by_query"},
	noMatch: []string{"curl -X DELETE localhost:3000/items/1", "curl https://a.io/docs/delete", "curl -X POST https://a.io/b", "gh api repos/a/b"},
}, {
	id: "outage", roles: general, asks: true,
	reason: "this takes away a service, an account, a network, a firewall or a volume that the machine depends on; " +
		"look at its status, and let the user do it",
	forms: []form{
		"systemctl: stop disable mask isolate kill: ! --user", "service: ?: stop", "nginx: -s: stop quit", "userdel deluser groupdel: ?",
		"iptables ip6tables: -F --flush -X", "ifconfig: * down", "ip: * set: * down", "ip: route: flush", "route: del delete", "nft: flush",
		"ufw: disable reset", "lvreduce vgreduce", "cryptsetup: luksRemoveKey luksKillSlot", "mdadm: -S --stop -C --create -r --remove -f --fail",
		"dmsetup: remove remove_all wipe_table",
	},
	match:   []string{"sudo systemctl stop postgresql", "userdel -r a", "iptables -F", "lvreduce -L 1G a/b"},
	noMatch: []string{"systemctl restart a", "systemctl --user stop a", "iptables -L", "umount ~/mnt", "diskutil unmount /Volumes/a"},
}, {
	id: "delete", roles: general, asks: true,
	reason: "by its subcommand, this deletes something that the gate cannot see; list it first, and let the user confirm",
	test:   deletesByVerb,
	match: []string{"flagctl flags delete a", "java -jar ci.jar -s http://a delete-job b", "anycloud --region a db:destroy",
		"pwsh -c 'Remove-Item -Recurse a'"},
	noMatch: []string{"pytest -k delete", "flagctl flags get delete", "apt purge a", "ccache cache purge", "cat delete", "flagctl delete --help"},
}}

func deletesByVerb(c *call) (string, answer) {
	if c.is("pwsh powershell") && containsAny(strings.ToLower(strings.Join(c.words, " ")), "remove-item format-volume clear-disk") {
		return c.wholeIf(true)
	}
	// A project's own scripts take the names of its tests and tasks.
	isOwn := c.command.Script != nil && c.writable(shell.Abs(c.dir, c.command.Args[0]))
	isTool := c.unknown() && !c.listed && !isOwn && !c.is("gh glab pm2 manage.py rails "+shell.Clients)
	return c.wholeIf(isTool && !c.isDryRun() && c.hasVerb(deletionVerbs))
}

// storePorts are where databases and their like listen. On any other port of this machine, it is the project's own server.
const storePorts = ":2379/ :5984/ :6333/ :7474/ :7700/ :8001/ :8086/ :8108/ :8123/ :8200/ :8500/ :8983/ :9090/ :9200/ :15672/"

func requestsDeletion(c *call) (string, answer) {
	var methods, targets []string
	switch {
	case c.is("curl curlie wget"):
		methods, targets = c.args.Values("-X --request --method"), c.hosts
	case c.is("http https httpie xh xhs"):
		methods, targets = []string{c.args.Operand(0)}, c.hosts
	case c.is("gh glab az") && shell.Listed("api rest", c.args.Operand(0)):
		methods, targets = shell.Split(c.words, "-X -m --method").Values("-X -m --method"), []string{c.command.String()}
	}
	method := strings.ToUpper(strings.Join(methods, " "))
	posts := shell.Listed(method, "POST") || c.args.Has("-d --data --json")
	inGraphQL := targets != nil && strings.Contains(strings.Join(strings.Fields(strings.Join(c.words, "")), ""), "mutation{delete")
	return first(targets, func(target string) bool {
		address, _, _ := strings.Cut(strings.ToLower(target), "?")
		deletes := shell.Listed(method, "DELETE") || posts && containsAny(address[strings.LastIndexByte(address, '/')+1:], "delete purge destroy")
		isStore := containsAny(address+"/", storePorts)
		return (deletes || inGraphQL) && (!isLoopback(hostOf(target)) || isStore)
	})
}
