package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	nodesOut = "cluster-lockout open high confirmed: role/nodes prod"
	appOut   = "cluster-lockout open high confirmed: role/app prod"
	appMaybe = "cluster-lockout open high possible: role/app prod"
)

var (
	eks    = fact.Actor{Principal: "eks:node-manager", Tool: fact.UnknownTool}
	eksctl = as(fact.Eksctl, "role/data-ci")
)

func TestLockoutByADroppedMapping(t *testing.T) {
	joined := func(s *story) *story { return s.by(eks).maps(nodes).after(day).by(terraform) }
	tell(t, map[string]func(*story){
		"a node role": func(s *story) {
			joined(s).maps(app).gives(nodesOut).
				says("rolearn: "+arnOf(nodes), "system:bootstrappers", "authenticationMode=API_AND_CONFIG_MAP", "--type EC2_LINUX",
					`resource "aws_eks_access_entry"`)
			s.after(hour).maps(app, nodes).gives("cluster-lockout resolved high confirmed: role/nodes prod").
				lost(finding.Present, 1, hour)
		},
		"another principal added it": func(s *story) {
			s.maps().by(eksctl).maps(app).after(day).by(terraform).maps().gives(appOut).says("role/data-ci")
		},
		"only other principals can have added it": func(s *story) {
			s.by(eks).auth(fact.AuthMap{Created: true, Unknown: true}).by(eksctl).maps(app).after(day).by(terraform).maps().
				gives(appOut)
		},
		"the remover may have added it": func(s *story) {
			s.auth(fact.AuthMap{Created: true, Unknown: true}).by(eksctl).maps(app).after(day).by(terraform).maps().isQuiet()
		},
		"anyone may have added it": func(s *story) { s.by(eksctl).maps(app).after(day).by(terraform).maps().isQuiet() },
		"its own, until it is refused": func(s *story) {
			s.maps().maps(app).after(day).maps().isQuiet()
			s.after(day).unmapped(app).gives(appOut).denied(1)
		},
		"EKS made the write": func(s *story) {
			joined(s).by(eks).maps().isQuiet()
			s.unmapped(nodes).gives(nodesOut)
		},
		"the role goes":               func(s *story) { joined(s).maps().after(30 * minute).delete(nodes).isQuiet() },
		"the cluster goes":            func(s *story) { joined(s).maps().after(30 * minute).deleteCluster().isQuiet() },
		"back within the settle time": func(s *story) { joined(s).maps().after(minute).maps(nodes).isQuiet() },
		"reordered, in another case":  func(s *story) { s.maps(nodes, app).after(day).maps(app, "role/NODES").isQuiet() },
		"moved to an access entry": func(s *story) {
			joined(s).entry(fact.OpCreateEntry, nodes).maps().mode(fact.ModeAPI).isQuiet()
		},
		"API mode with no entry":        func(s *story) { joined(s).mode(fact.ModeAPI).gives(nodesOut).says("API mode") },
		"aws-auth is ignored by then":   func(s *story) { s.mode(fact.ModeAPI).maps(nodes).after(day).maps().isQuiet() },
		"the earlier state is not seen": func(s *story) { s.maps(app).isQuiet() },
		"a truncated entry":             func(s *story) { joined(s).auth(fact.AuthMap{Unknown: true}).isQuiet() },
		"refused in a brief absence": func(s *story) {
			joined(s).maps().unmapped(nodes).maps(nodes).gives("cluster-lockout resolved high confirmed: role/nodes prod")
		},
		"the cluster goes much later": func(s *story) {
			joined(s).maps().after(day).deleteCluster().gives("cluster-lockout resolved high confirmed: role/nodes prod").
				lost(finding.Absent, 1, day)
		},
		"a flap that outlasts its role has a cause on both sides": func(s *story) {
			s.create(app).maps().by(eksctl).maps(app)
			for i := range 4 {
				if i == 2 {
					s.after(3 * hour).delete(app).create(app)
				}
				s.after(3 * hour).by(terraform).maps().after(hour).by(eksctl).maps(app)
			}
			found := s.judge()
			if len(found) != 2 || found[0].Cause == "" || found[1].Cause == "" {
				s.t.Errorf("got %+v", found)
			}
		},
		"two writers flap": func(s *story) {
			s.maps().by(eksctl).maps(app)
			for range 2 {
				s.after(hour).by(terraform).maps().after(hour).by(eksctl).maps(app)
			}
			s.gives("flap open high confirmed: role/app prod").
				says("eksctl as role/data-ci", "an update of aws-auth", "create-access-entry")
		},
	})
}

func TestLockoutInItsOtherForms(t *testing.T) {
	broken := fact.AuthMap{Broken: "mapRoles: line 4: did not find expected key"}
	exists := func(s *story) *story {
		return s.add("create configmaps", fact.Fact{Op: fact.OpAuthRejected, Cluster: prod})
	}
	tell(t, map[string]func(*story){
		"the admin entry follows whoever deploys": func(s *story) {
			s.by(otherTeam).entry(fact.OpCreateEntry, app).entry(fact.OpAssociate, app).after(day).by(terraform).
				entry(fact.OpDeleteEntry, app).entry(fact.OpCreateEntry, own).
				gives(appOut).says("explicit entries", "AmazonEKSClusterAdminPolicy")
		},
		"an entry goes and the mapping stays": func(s *story) {
			s.maps(nodes).entry(fact.OpCreateEntry, nodes).after(day).entry(fact.OpDeleteEntry, nodes).isQuiet()
		},
		"mapRoles does not parse": func(s *story) {
			s.maps(app, nodes, own).entry(fact.OpCreateEntry, own).after(day).auth(broken).gives(appOut + ", role/nodes prod").
				says("line 4")
		},
		"its only mapping has a path": func(s *story) {
			s.maps("role/teams/app").gives(appOut).says("rolearn: " + arnOf(app))
			s.after(hour).maps("role/teams/app", app).gives("cluster-lockout resolved high confirmed: role/app prod")
		},
		"a path beside an access entry": func(s *story) { s.entry(fact.OpCreateEntry, app).maps("role/teams/app").isQuiet() },
		"created again under its entry": func(s *story) {
			s.create(app).entry(fact.OpCreateEntry, app).after(day).delete(app).create(app).gives(appOut).
				says("delete-access-entry", "create-access-entry")
			s.after(hour).entry(fact.OpDeleteEntry, app).entry(fact.OpCreateEntry, app).
				gives("cluster-lockout resolved high confirmed: role/app prod")
		},
		"created again under a mapping": func(s *story) {
			s.create(app).maps(app).after(day).delete(app).create(app).isQuiet()
		},
		"refused after a failed create": func(s *story) {
			exists(s).after(15 * minute).unmapped(app).gives(appMaybe).says("already existed")
			s.after(day).deleteCluster().gives("cluster-lockout resolved high possible: role/app prod")
		},
		"refused too long after it":     func(s *story) { exists(s).after(15*minute + second).unmapped(app).isQuiet() },
		"refused after the first write": func(s *story) { s.maps(own).unmapped(app).gives(appMaybe) },
		"refused after a truncated write": func(s *story) {
			s.maps(app).after(day).auth(fact.AuthMap{Unknown: true}).unmapped(app).gives(appMaybe)
		},
		"a stranger after a known write": func(s *story) {
			s.maps(own).after(day).maps(own, nodes).unmapped(app).isQuiet()
		},
		"a known drop comes before a doubt": func(s *story) {
			exists(s.maps(app).after(day)).maps().unmapped(app).gives(appOut)
		},
	})
}
