"""The members of enums in compiled code. Imported only to compile."""

from typing import Any

from numba.core import errors, types
from numba.core.imputils import lower_getattr, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import overload_attribute

from tabrl.core.kinds import kind_of
from tabrl.core.packing import words
from tabrl.core.storage import ListType, MemberType, load_constant, type_of


def finder(cls: Any) -> Any:
    """What calling an enum does."""
    members = list(cls)
    values = [member.value for member in members]
    return lambda value: members[values.index(value)]


@overload_attribute(types.Integer, "value")
def _own_value(member):  # type: ignore[no-untyped-def]
    """A member of an IntEnum is compiled as a plain integer."""
    return lambda member: member


def _values(member: MemberType) -> tuple[Any, list[Any]]:
    values = [item.value for item in member.instance_class]
    return kind_of(values), values


@infer_getattr
class _MemberAttributes(AttributeTemplate):
    key = MemberType

    def generic_resolve(self, member: MemberType, name: str) -> Any:
        kind, _ = _values(member)
        if name != "value" or kind is None:
            raise errors.TypingError("compiled code can only compare members, or read their value")
        return type_of(kind.item)


@lower_getattr_generic(MemberType)
def _get_value(context: Any, builder: Any, member: MemberType, position: Any, name: str = "value") -> Any:
    kind, values = _values(member)
    return ListType(kind).item(context, builder, load_constant(context, builder, kind, words(kind, values)), position)


lower_getattr(MemberType, "value")(_get_value)  # or Numba's own would give the position
