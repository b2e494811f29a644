"""Takes two needless costs out of moto, and changes none of its answers.

Before a DynamoDB transaction moto copies every item of the table, so that it can roll back. Holdfast's transactions only
put, delete and check whole items, so a copy that shares the items rolls back just as well. And for every event that
reaches a target, moto builds a JSONPath parser again.
"""

import copy
import functools
from collections import defaultdict

import jsonpath_ng.ext
from moto.dynamodb.models.table import Table


def _copy_sharing_items(table: Table, _memo: dict[int, object]) -> Table:
    backup = copy.copy(table)
    backup.items = defaultdict(dict, {key: copy.copy(rows) for key, rows in table.items.items()})
    return backup


Table.__deepcopy__ = _copy_sharing_items
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)
