import json
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from app.authoring.stand_in import STAND_IN, StandIn
from app.machines.models.asks import Ask, Message, Request
from tests.support.seasons import START


class Order(BaseModel):
    kind: Literal["order"]
    action: Literal["buy", "sell"]
    percent: Annotated[int, Field(ge=10, le=100)]
    dollars: Annotated[float, Field(gt=5)]
    stop: Annotated[float, Field(lt=0)] | None


class Reply(BaseModel):
    orders: Annotated[list[Order], Field(min_length=4)]
    notes: dict


def answer(schema, number=0):
    return StandIn().answer(Ask("a", START, number, STAND_IN, Request(messages=(Message("user", "?"),), schema=schema)))


def test_a_schema_as_libraries_write_it_is_filled_in_validly_and_alike_each_time():
    texts = [answer(Reply.model_json_schema(), number).text for number in range(5)]
    orders = [order for text in texts for order in Reply.model_validate_json(text, strict=True).orders]
    assert {order.action for order in orders} == {"buy", "sell"}
    assert texts[0] == answer(Reply.model_json_schema()).text


def test_a_list_of_types_gives_each():
    assert {json.loads(answer({"type": ["number", "null"]}, number).text) for number in range(20)} == {0.5, None}


@pytest.mark.parametrize(
    "schema", [{"$ref": "#"}, {"$ref": "#/$defs/absent"}, {"enum": []}, {"items": {}, "minItems": 10**12}]
)
def test_a_schema_that_has_no_example_is_an_error_answer(schema):
    assert "can't read" in answer(schema).error
