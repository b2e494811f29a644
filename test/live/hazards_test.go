package live

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
)

func TestHazardsAreReadFromTheTableAndFromIAM(t *testing.T) {
	w := startWith(t, withoutRestore, basic)
	owner, sweeper := w.actor(member, "ci", "1", terraform), w.actor(member, "other-team", "1", terraform)
	owner.createRole("app-1", false)
	owner.attach("app-1", basic)
	sweeper.createRole("job", false)
	sweeper.attach("job", basic)
	sweeper.list(basic)
	must(owner.iam.PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{
		RoleName: new("app-1"), PolicyName: new("mend-0a1b2c3d"), PolicyDocument: new(allowing("s3:GetObject")),
	}))
	w.wait(time.Hour)
	check(t, w.Snapshot())
	w.wait(2 * time.Minute)

	const stopgap = "role/app-1 depends on mend-0a1b2c3d"
	w.expect(1, "hazards --table --fail-on medium", "role/app-1 can lose", "role/other-team", stopgap)
	w.expect(0, "hazards --profile member", stopgap, "Read IAM in "+member, "No logs were read")
}
