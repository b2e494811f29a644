//go:build kube

package kube

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/finding"
	"holdfast/test/emulator/moto"
)

// auditPolicy logs what EKS does of the calls in these tests: writes with their bodies, but for Secrets, ConfigMaps and
// tokens, and reads without.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [kubelet-stand-in]}
- level: Metadata
  resources: [{group: "", resources: [secrets, configmaps, serviceaccounts/token]}]
- {level: RequestResponse, verbs: [create, update, patch, delete, deletecollection]}
- {level: Metadata}
`

// cluster is a real API server and its etcd, on loopback.
type cluster struct {
	t              *testing.T
	dir            string
	url            string
	admin, kubelet string // bearer tokens
	client         *http.Client
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	address := func() string { return must(moto.FreeAddress(t.Context()))(t) }
	c := &cluster{t: t, dir: t.TempDir(), admin: rand.Text(), kubelet: rand.Text()}
	store, peer := "http://"+address(), "http://"+address()
	c.start("etcd", "--data-dir", c.path("etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	signer := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)))(t)
	key := c.write("signer.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: signer})))
	c.url = "https://" + address()
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(c.url, "https://"))
	tokens := c.admin + ",admin,admin,system:masters\n" + c.kubelet + ",kubelet-stand-in,kubelet,system:masters\n" +
		c.admin + "m,system:kube-controller-manager,manager\n"
	c.start("kube-apiserver", "--etcd-servers", store, "--bind-address", host, "--advertise-address", host,
		"--secure-port", port,
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24", "--cert-dir", c.path("certs"),
		"--authorization-mode", "RBAC", "--token-auth-file", c.write("tokens.csv", tokens),
		"--service-account-issuer", c.url, "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--audit-policy-file", c.write("audit-policy.yaml", auditPolicy), "--audit-log-path", c.path("audit.log"),
		"--audit-log-maxsize", "2000")
	c.eventually("the API server is ready", c.ready)
	return c
}

// startControllers runs the controllers that a release goes through, each as its own service account, as on EKS.
func (c *cluster) startControllers() {
	c.start("kube-controller-manager", "--kubeconfig", c.kubeconfig("manager", c.admin+"m"), "--secure-port", "0",
		"--leader-elect=false", "--use-service-account-credentials", "--controllers",
		"deployment,replicaset,garbagecollector,namespace,serviceaccount,clusterrole-aggregation")
}

func (c *cluster) kubeconfig(name, token string) string {
	const layout = `{apiVersion: v1, kind: Config, current-context: c, users: [{name: u, user: {token: %q}}],
  clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}],
  contexts: [{name: c, context: {cluster: c, user: u}}]}`
	return c.write(name+".yaml", "---\n"+fmt.Sprintf(layout, token, c.url, c.path("certs/apiserver.crt")))
}

// shell runs a block as the administrator would, with the real kubectl and Helm.
func (c *cluster) shell(block string) {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "sh", "-ec", block)
	path := "/usr/bin:/bin"
	for _, tool := range []string{"kubectl", "helm"} {
		path = filepath.Dir(must(moto.Tool(c.t.Context(), tool))(c.t)) + ":" + path
	}
	cmd.Env = []string{"PATH=" + path, "HOME=" + c.dir, "KUBECONFIG=" + c.kubeconfig("admin", c.admin)}
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", block, err, out)
	}
}

// auditLog is the whole lines that the server has written so far.
func (c *cluster) auditLog() string {
	log := string(must(os.ReadFile(c.path("audit.log")))(c.t))
	return log[:strings.LastIndex(log, "\n")+1]
}

// scan runs the real CLI on a log, with some windows made short.
func (c *cluster) scan(log, windows string) finding.Report {
	var out, complaints strings.Builder
	args := []string{"scan", "--settings", c.write("holdfast.yaml", "windows: {"+windows+"}"), "--cluster", "local",
		"--format", "json", c.write("copy.log", log)}
	if status := cli.Run(c.t.Context(), args, strings.NewReader(""), &out, &complaints, time.Now); status != 0 {
		c.t.Fatalf("scan gave %d: %s", status, &complaints)
	}
	var report finding.Report
	if err := json.Unmarshal([]byte(out.String()), &report); err != nil {
		c.t.Fatal(err)
	}
	return report
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) write(name, content string) string {
	if err := os.WriteFile(c.path(name), []byte(content), 0o600); err != nil {
		c.t.Fatal(err)
	}
	return c.path(name)
}

// start runs a server until the test ends, and shows the end of its log if the test failed.
func (c *cluster) start(name string, args ...string) {
	var log bytes.Buffer
	cmd := exec.CommandContext(c.t.Context(), must(moto.Tool(c.t.Context(), name))(c.t), args...)
	cmd.Stderr = &log
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=arm64"} // etcd 3.4 needs this on arm64, and ignores it elsewhere
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		_ = cmd.Wait()
		if c.t.Failed() {
			c.t.Logf("%s:\n%s", name, log.Bytes()[max(0, log.Len()-1500):])
		}
	})
}

// ready trusts the certificate that the server made for itself, once that is there, and asks how it is.
func (c *cluster) ready() bool {
	certificates, _ := os.ReadFile(c.path("certs/apiserver.crt"))
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return false
	}
	c.client = &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 64},
	}
	status, _, err := c.send(c.admin, "GET /readyz", "")
	return err == nil && status == http.StatusOK
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting until " + what)
		}
	}
}

// send makes a request such as "GET /api", with a body in YAML.
func (c *cluster) send(token, request, body string) (status int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}

func (c *cluster) status(token, request string) int {
	c.t.Helper()
	status, _, err := c.send(token, request, "")
	return must(status, err)(c.t)
}

// create posts an object as the administrator, and returns the answer.
func (c *cluster) create(path, object string) []byte {
	c.t.Helper()
	status, answer, err := c.send(c.admin, "POST "+path, object)
	if err != nil || status != http.StatusCreated {
		c.t.Fatalf("POST %s: %d %v %s\n%s", path, status, err, answer, object)
	}
	return answer
}
