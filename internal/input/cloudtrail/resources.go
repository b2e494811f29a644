package cloudtrail

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// This file reads the calls that package service describes.

const (
	sourceS3  = "s3.amazonaws.com"
	sourceKMS = "kms.amazonaws.com"
)

// resourceEvents makes one event of all the rows that each of those calls has.
func resourceEvents() map[string]map[string]event {
	all := map[string]map[string]event{}
	for _, s := range service.All() {
		rowsByName := map[string][]service.Call{}
		for _, row := range s.Calls {
			rowsByName[row.Event] = append(rowsByName[row.Event], row)
		}
		calls := map[string]event{}
		for name, rows := range rowsByName {
			e := event{op: opOf(rows[0]), only: patternsOf(rows), anyDate: rows[0].AnyDate}
			e.more = func(c *call, f *fact.Fact) { c.readRows(rows, f) }
			calls[name] = e
			if e.anyDate {
				calls[withoutDate(name)] = e
			}
		}
		all[s.Source()] = calls
	}
	return all
}

var opOfVerb = map[service.Verb]fact.Op{
	service.Creates:   fact.OpCreate,
	service.Deletes:   fact.OpDelete,
	service.Undeletes: fact.OpUndelete,
	service.Writes:    fact.OpGrant,
	service.Removes:   fact.OpRemove,
	service.Registers: fact.OpRegister,
	service.Releases:  fact.OpRelease,
}

func opOf(row service.Call) fact.Op {
	if row.Does == service.Writes && row.TaskDefinition != "" {
		return fact.OpSet // it replaces all of the workload's roles
	}
	return opOfVerb[row.Does]
}

// hasPolicies reports whether a service has resources whose policies can refuse a call.
func hasPolicies(source string) bool {
	return slices.ContainsFunc(service.Kinds(), func(k *service.Kind) bool {
		return k.PutPolicy != nil && !k.AdmitsNoCaller && k.Service.Name == serviceOf(source)
	})
}

// readRows reads a call by the first of its rows that fits. If none does the call changes no access, and it is still an
// error if its record does not say what it was made on.
func (c *call) readRows(rows []service.Call, f *fact.Fact) {
	if needed := rows[0].Needs; needed != "" && !c.at(needed).Exists() {
		c.failMissing(parameterOf(needed))
	}
	i := slices.IndexFunc(rows, func(row service.Call) bool { return c.passes(row.If) })
	if i < 0 {
		c.readResource(rows[0].Fields, f)
		c.isIrrelevant = true
		return
	}
	row := rows[i]
	f.Op = opOf(row)
	given := c.readResource(row.Fields, f)
	alias := cmp.Or(c.text(row.Alias), row.Kind.Alias(given))
	f.LogGroups = c.logGroups(row.LogGroups)
	switch {
	case row.Does == service.Deletes, row.Does == service.Undeletes:
		c.isIrrelevant = alias != "" // only one version of a function goes
	case row.Does == service.Releases: // which function it was is all that matters
	case row.Does == service.Registers:
		c.readRevision(row.Fields, given, f)
	case row.TaskDefinition != "":
		f.Grant, f.Via = fact.TaskRole.Grant(""), c.text(row.TaskDefinition)
	case row.Does == service.Creates:
		f.Document, f.Policy = c.policy(row.Policy), c.text(row.Role)
	case row.Role != "":
		f.Grant, f.Policy = fact.ExecutionRole.Grant(""), c.text(row.Role)
		c.isIrrelevant = f.Policy == "" // only the log group was set, and the record has lost its answer
	case row.Grantee != "":
		c.fileUnderGrantee(c.requiredText(row.Grantee), f)
	default:
		c.readPolicy(row, alias, f)
	}
}

// readResource makes the fact's holder the resource that the call names, and returns the name as it was given.
func (c *call) readResource(fields service.Fields, f *fact.Fact) string {
	kind, given := fields.Kind, c.text(fields.Name)
	if strings.HasPrefix(given, "arn%") {
		given = unescape(given)
	}
	name := kind.NameIn(given)
	if name == "" {
		c.failMissing(parameterOf(fields.Name))
	}
	resource := fact.NewResource(kind.Name, kind.Within(c.text(fields.Parent), name), c.AWSRegion, c.Account())
	f.Holder, f.HolderARN = resource.Holder, resource.ARN()
	if kind.Name == fact.Secret {
		f.HolderID = service.SecretSuffix(given)
	}
	return given
}

// readPolicy reads the write or the removal of a whole policy, or of one statement. A numbered version's policy goes
// with that version, which Holdfast does not follow.
func (c *call) readPolicy(row service.Call, alias string, f *fact.Fact) {
	_, err := strconv.Atoi(alias)
	c.isIrrelevant = err == nil
	if row.Statement == nil {
		f.Grant, f.Document = fact.ResourcePolicy.Grant("").OfAlias(alias), c.policy(row.Policy)
		return
	}
	f.Grant = fact.Statement.Grant(c.requiredText(row.Statement.ID)).OfAlias(alias)
	if row.Does == service.Writes {
		permission := row.Statement.Read(c.list)
		permission.ID = f.Grant.Name()
		f.Document = permission.Document(strings.TrimSuffix(f.HolderARN+":"+alias, ":"))
	}
}

// readRevision reads a task definition's number and its roles.
func (c *call) readRevision(fields service.Fields, given string, f *fact.Fact) {
	_, f.Version = service.Revision(given)
	f.Policy = fact.RoleARN(c.text(fields.TaskRole), fact.Partition(c.AWSRegion), c.Account())
	f.ExecutionRole = fact.RoleARN(c.text(fields.Role), fact.Partition(c.AWSRegion), c.Account())
}

// fileUnderGrantee moves a key's grant to the role or user that it is for, which loses it by being made again.
func (c *call) fileUnderGrantee(grantee string, f *fact.Fact) {
	arn, _ := fact.ParseARN(grantee)
	holder, isHolder := fact.HolderOfARN(grantee)
	isServiceLinked := strings.HasPrefix(holder.Name(), "AWSServiceRoleFor") || strings.HasPrefix(holder.Name(), "aws:")
	c.isIrrelevant = !isHolder || isServiceLinked || arn.Account != c.Account()
	f.Grant = fact.KeyGrant.Grant(fact.Grant(f.Holder).Name())
	f.Holder, f.HolderARN = holder, ""
}

// LacksText reports whether a fact is a write of a resource's policy whose text could not be read. It is still a
// change, and what it took away is not known.
func LacksText(f *fact.Fact) bool {
	return f.Op == fact.OpGrant && f.Holder.IsResource() && f.Grant.Type().Holds == fact.HoldsText &&
		policy.Read(f.Document) == nil
}
