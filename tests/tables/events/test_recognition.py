import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from coterie.api.starter import starter_spec
from coterie.schemas.errors import CoterieError
from coterie.spec.files import load_spec
from coterie.tables.intake import load_dataset
from tests.tables.events.logs import assert_same, by_pandas, shop, summed

LOG = shop(1500, 300).dropna().query("amount > 0").reset_index(drop=True)
ORDERS = LOG.drop_duplicates("invoice")
WHO, DAY, NUMBER, AMOUNT = (LOG[name] for name in ("customer", "date", "invoice", "amount"))
TOTAL = AMOUNT.groupby(NUMBER).transform("sum")
IS_FIRST = ~NUMBER.duplicated()
LATER = DAY + pd.Timedelta(days=3)
RNG = np.random.default_rng(0)
UNITS = LOG.index % 3 + 1

SHOPS = {
    "Online Retail": {
        "InvoiceNo": NUMBER,
        "StockCode": LOG.index % 200,
        "Quantity": 2,
        "InvoiceDate": DAY.dt.strftime("%m/%d/%Y 8:26"),
        "UnitPrice": AMOUNT / 2,
        "CustomerID": WHO,
    },
    "Shopify": {
        "Name": "#" + NUMBER.astype(str),
        "Email": WHO + "@example.com",
        "Financial Status": pd.Series("paid", LOG.index).where(IS_FIRST),
        "Paid at": LATER.where(IS_FIRST),
        "Subtotal": (0.8 * TOTAL).where(IS_FIRST),
        "Shipping": 4.5,
        "Total": TOTAL.where(IS_FIRST),
        "Created at": DAY.dt.strftime("%Y-%m-%d 23:10:00 -0500"),
        "Lineitem quantity": 1,
        "Lineitem price": AMOUNT,
    },
    "WooCommerce": {
        "Order Number": NUMBER,
        "Order Status": "Completed",
        "Order Date": DAY,
        "Email (Billing)": WHO + "@example.com",
        "Order Total Amount": TOTAL,
        "Quantity (- Refund)": 2,
        "Item Cost": AMOUNT / 2,
    },
    "Stripe": {
        "id": "ch_" + NUMBER.astype(str),
        "Created (UTC)": DAY.dt.strftime("%Y-%m-%d %H:%M"),
        "Amount": AMOUNT,
        "Amount Refunded": 0.0,
        "Converted Amount": AMOUNT * 1.1,
        "Fee": 0.3,
        "Customer ID": WHO,
    },
    "Superstore": {
        "Row ID": LOG.index,
        "Order ID": NUMBER,
        "Ship Date": LATER,
        "Order Date": DAY,
        "Customer ID": WHO,
        "Customer Name": "Name " + WHO,
        "Sales": AMOUNT,
        "Quantity": 3,
        "Profit": AMOUNT / 7,
    },
    "Olist": {
        "order_id": NUMBER,
        "customer_id": NUMBER + 7,
        "customer_unique_id": WHO,
        "order_approved_at": LATER,
        "order_purchase_timestamp": DAY,
        "price": AMOUNT,
        "freight_value": 1.5,
    },
    "German": {"Kunden-Nr.": WHO, "Rechnungsnummer": NUMBER, "Datum": DAY, "Betrag": AMOUNT},
    "French": {"N° client": WHO, "Commande": NUMBER, "Date de commande": DAY, "Montant": AMOUNT},
    "no known names": {"a": WHO, "b": DAY, "c": AMOUNT},
}


@pytest.mark.parametrize("name", SHOPS)
def test_a_shops_export_is_recognised(name):
    dataset = summed(pd.DataFrame(SHOPS[name]), None)
    expected = by_pandas(LOG.drop(columns="invoice") if name == "no known names" else LOG)
    if "mail" in dataset.spec.id:
        expected.index += "@example.com"
    assert_same(dataset, expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"quantity": 2, "unit_cost": AMOUNT / 7, "list_price": AMOUNT, "sale_price": AMOUNT / 2},
        {"units_in_stock": 77, "returned_quantity": 0, "qty": 2, "price": AMOUNT / 2},
        {"units_in_stock": 77, "cost_price": AMOUNT / 7, "price": AMOUNT},
        {"quantity": 2, "line_price": AMOUNT},
        {"quantity": UNITS, "price": AMOUNT / UNITS},
        {"Qty": UNITS, "Sales Price": AMOUNT / UNITS, "Amount": AMOUNT},
        {"sales_channel_id": UNITS, "price": AMOUNT},
        {"quantity": 2, "price_inr": AMOUNT / 2},
        {"rating": 4.5, "latitude": 51.5, "xyz": AMOUNT},
    ],
    ids=" ".join,
)
def test_the_amount_is_what_the_customer_paid(columns):
    assert_same(summed(LOG.drop(columns="amount").assign(**columns), None), by_pandas(LOG))


@pytest.mark.parametrize("is_of_line", [True, False])
def test_a_price_is_multiplied_unless_it_is_in_proportion_to_the_quantity(is_of_line):
    table = LOG.drop(columns="amount").assign(quantity=UNITS, item_price=AMOUNT * UNITS**is_of_line)
    assert_same(summed(table, None), by_pandas(LOG.assign(amount=AMOUNT * UNITS)))


@pytest.mark.parametrize("name", ["fan_id", "pid", "policy_number"])
def test_a_customer_column_is_found_under_an_unknown_name(name):
    assert_same(summed(LOG.rename(columns={"customer": name}), None), by_pandas(LOG))


def test_an_orders_number_comes_before_a_lines():
    table = LOG.assign(transaction_id=LOG.index, order_id=NUMBER).drop(columns="invoice")
    assert_same(summed(table, None), by_pandas(LOG))


def test_an_accounting_period_makes_no_panel():
    assert summed(LOG.drop(columns="invoice").assign(period=DAY.dt.month), None).log


def test_two_prices_that_fit_equally_well_are_a_doubt():
    table = LOG.drop(columns="amount").assign(quantity=2, web_price=AMOUNT, shop_price=AMOUNT + 1)
    # A spec that names the columns infers nothing, so the block must hold what to skip as well.
    with pytest.raises(CoterieError, match=r'(?s)# or "shop_price".*skip: {status'):
        summed(table.assign(status="paid"), None)


IS_VOID = NUMBER % 10 == 0
MARKED = {
    "order_state": np.where(IS_VOID, "canceled", "new"),
    "Order Status": np.where(IS_VOID, "Returned", "Delivered"),
    "transaction_type": np.where(IS_VOID, "refund", "sale"),
    "event_type": np.where(IS_VOID, "view", "purchase"),
    "is_cancelled": IS_VOID,
}


@pytest.mark.parametrize("name", MARKED)
def test_marked_lines_are_skipped_unless_they_are_returns(name):
    table = LOG.assign(**{name: MARKED[name]})
    assert_same(summed(table, None), by_pandas(LOG[~IS_VOID], DAY.max()))
    table["amount"] = AMOUNT.mask(IS_VOID, -AMOUNT)
    assert_same(summed(table, None), by_pandas(table))


@pytest.mark.parametrize("guest", ["Guest", "0"])
def test_guests_are_skipped_and_so_are_cancelled_orders_on_all_their_lines(guest):
    status = pd.Series(np.where(IS_VOID, "voided", "paid")).where(IS_FIRST)
    is_guest = NUMBER % 7 == 0
    columns = {"Financial Status": status, "Email": WHO.mask(is_guest, guest)}
    table = pd.DataFrame(SHOPS["Shopify"] | columns)
    assert_same(summed(table, None), by_pandas(LOG[~IS_VOID & ~is_guest], DAY.max()))


def test_a_customer_may_have_the_id_0():
    assert 0 in summed(LOG.assign(customer=WHO.str[1:].astype(int)), {"window": "all"}).ids.array


def people(rows=600):
    return pd.DataFrame(
        {
            "created_at": DAY[:rows],
            "total_spend": RNG.lognormal(5, 1, rows).round(2),
            "visits": RNG.poisson(5, rows),
        }
    )


MONTHS = pd.date_range("2025-01-31", periods=6, freq="ME")
OTHERS = {
    "customers": people().assign(customer_id=range(600), store_id=np.arange(600) % 150),
    "users of accounts": people().assign(user_id=range(600), account_id=np.arange(600) % 150),
    "households": people().assign(id=range(600), household_id=np.arange(600) % 400),
    "no ids": people().assign(zip=10_000 + np.arange(600) % 150),
    "a monthly panel": people().assign(customer_id=np.arange(600) // 6, created_at=[*MONTHS] * 100),
    "waves": people().assign(user_id=np.arange(600) // 3, wave=[1, 2, 3] * 200),
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_table_is_no_log(name):
    assert summed(OTHERS[name], None).log is None


def test_a_customer_table_with_repeated_rows_is_refused_for_them():
    table = people().assign(customer_id=range(600))[["customer_id", "created_at", "total_spend"]]
    with pytest.raises(CoterieError) as caught:
        summed(pd.concat([table, table[:20]]), None)
    assert caught.value.code == "repeated_id"


def test_the_spec_can_say_that_it_is_no_log():
    for settings in ({"events": False}, {"id": "row"}, {"features": ["amount"]}):
        assert summed(ORDERS, **{"events": None} | settings).log is None
    assert summed(ORDERS, {"window": "all"}).log.lapsed.empty
    assert summed(ORDERS, None, id="customer", features=["orders", "tenure_days"]).log


def test_unclear_columns_give_a_block_that_works():
    table = LOG.rename(columns={"amount": "x: y"}).assign(z=AMOUNT / 3)
    with pytest.raises(CoterieError, match='# or "z"') as caught:
        summed(table, None)
    block = "\n".join(str(caught.value).splitlines()[1:-1])
    assert_same(summed(table, YAML(typ="safe").load(block)["events"]), by_pandas(LOG))


def test_the_starter_spec_gives_the_bare_study_and_fixes_no_date(tmp_path):
    pd.DataFrame(SHOPS["Online Retail"]).to_csv(table := tmp_path / "log.csv", index=False)
    (tmp_path / "log.yaml").write_text(starter_spec(table, tmp_path, "log.yaml"))
    spec, bare = load_spec(tmp_path / "log.yaml"), summed(table, None)
    assert spec.as_of is None and spec.refresh.stickiness == 0.35
    dataset = load_dataset(spec)
    assert (dataset.digest, dataset.spec.events) == (bare.digest, bare.spec.events)
