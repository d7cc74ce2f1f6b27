"""What shops call the columns of an order log, in several languages.

Each pattern is matched against a whole name, in lower case and without accents or separators.
Patterns are listed from the surest to the least sure.
"""

import re
import unicodedata
from collections.abc import Sequence

from coterie.tables.vocabulary import plain

_NUMBER = "(id|no|nb?r|n|num|number|nummer|numero|key|code?|codigo|codice|ref|uuid|guid|编号|番号)"
_OF = "(de|du|del|do|da|di|of)?"
_CUSTOMERS = (
    "(customer|cust|cst|client|cliente|kunden?|kund|klant|klient[ai]?|asiakas|musteri|pelanggan"
    "|buyer|shopper|purchaser|клиента?|покупатель|顧客|客户|会員|会员|고객)"
)
_PEOPLE = "(user|usuario|utente|member|donor|guest|subscriber|patient|player|contact|visitor|u)"
_HOLDERS = "(account|acct|household|hshd|card|(loyalty|lylty)(card)?|company)"
_ORDERS = (
    "(order|salesorder|invoice|inv|transaction|trans|txn|tx|receipt|bill|basket|purchase|sale"
    "|booking|charge|payment|donation|bestell(ung)?|auftrags?|rechnungs?|beleg|commande|facture"
    "|pedido|factura|compra|venta|ordine|fattura|bestelling|factuur|zamowieni[ae]|заказа?|注文|订单)"
)
_DATES = "(date|dt|day|datetime|timestamp|ts|time|datum|fecha|data|дата|日|日付|日期|时间)"
_MONEY = (
    "amount|amt|revenue|total|sales|spend|spent|value|betrag|umsatz|summe|gesamt|montant|importe"
    "|monto|valor|importo|bedrag|omzet|kwota|wartosc|belopp|сумма|金額|金额|gmv|turnover"
)
_PRICES = "(price|preis|prix|precio|preco|prezzo|prijs|cena|цена|単価|单价)"
_QUANTITIES = "(quantity|qty|units|menge|anzahl|quantite|cantidad|quantidade|quantita|aantal|数量)"
_UNDONE = (
    "(cancel(l?ed|lation)?|failed|refund(ed)?|return(ed)?|void(ed)?|declined|storniert"
    "|annul+(é|ée|ato)|cancelad[oa])"
)


def _numbered(owner: str) -> str:
    return f"{owner}{_NUMBER}|{_NUMBER}{_OF}{owner}"


CUSTOMER = (
    f"{_CUSTOMERS}uniqueid",
    _numbered(_CUSTOMERS),
    f"{_CUSTOMERS}(user)?",
    _numbered(_PEOPLE),
    f"({_CUSTOMERS}|{_PEOPLE}|billing)?(email|emailaddress)(billing)?",
    f"{_PEOPLE}|{_CUSTOMERS}name",
    f"{_numbered(_HOLDERS)}|{_HOLDERS}",
)
ORDER = (_numbered("order"), _numbered(_ORDERS), ".*order(id|number)", _ORDERS)
DATE = (
    f"{_ORDERS}(purchase)?{_DATES}.*|{_DATES}{_OF}{_ORDERS}|(ordered|purchased|placed)(at|on)",
    f"{_DATES}|(date)?created(at|on|date)?(utc|gmt)?",
    f".*{_DATES}.*|.*(paid|processed).*",
)
LATER_DATE = (".*(ship|deliver|fulfil|due|complet|approv|liefer|versand|livraison|envio).*",)
NO_ORDER_DATE = (
    ".*(birth|geburt|naissance|nacimiento|signup|signedup|join|regist|since|first|last|expir|open"
    "|enrol|hire|updat|modif|snapshot|asof|cancel|refund|churn|anmeld|inscri|start).*|dob",
)
AMOUNT = (
    f"(line|lineitem|item)({_MONEY})|(line|ext|.*extended)price",
    f"({_ORDERS}|net|grand|total)?({_MONEY})({_MONEY}|price|paid|eur|usd|gbp)?|gesamtpreis",
    f".*({_MONEY}).*",
)
PRICE = (
    f"unit{_PRICES}|{_PRICES}(perunit|each|unitaire|unitario)|(einzel|stuck)preis",
    _PRICES,
    # What the shop paid, or asked before a discount, counts only where nothing else does.
    f"(?!.*(cost|list|retail|regular|original|base|buy|wholesale|einkauf)).*{_PRICES}.*",
    f"(?!.*(cost|buy|einkauf)).*{_PRICES}.*",
    f".*({_PRICES}|unitcost|itemcost).*",
)
QUANTITY = (
    f"(line|lineitem|item|order)?{_QUANTITIES}(ordered|sold)?",
    f"(?!.*(stock|inventory|onhand|return|cancel)).*{_QUANTITIES}.*",
)
NO_AMOUNT = (
    ".*(tax|vat(?![ei])|mwst|discount|rabatt|shipping|freight|refund|(?<!cof)fee|balance|profit"
    "|margin|weight|items|count$|compareat|lifetime|annual|average|avg|currency|points|score"
    "|latitude|longitude|duration|distance|percent).*|.*(rating|rate|pct)|lat|lon|lng|stars",
    f".*{_QUANTITIES}.*",
)
# Such as `sales_channel_id` and `sales_year`, but not `amount_paid` or `price_inr`.
KEY_OR_GROUP = (
    ".*((?<!pa)id|key|code|(?<!i)nr|nbr|number)",
    ".*(channel|rep|person|region|territory|year|quarter|month|week)",
)
CURRENCY = ("(order)?currency(code)?|wahrung|devise|moneda|valuta",)
CATEGORY = ("(product|item|main)?(category|department|kategorie|categorie|categoria)(name)?",)
STATUS = (
    f"({_ORDERS}|financial|fulfil+ment|post|item|event)?(status|state|statut|estado|stato|type)",
)
UNPAID_FLAG = (f"(is|was|{_ORDERS})?{_UNDONE}(flag)?",)
NO_CUSTOMER = (
    ".*(product|item|sku|stock|article|artikel|store|shop|branch|zip|post|city|seller|vendor"
    "|supplier|employee|agent|manager|station|sensor|device|year|age|phone).*",
)
WAVE = ("(wave|period|round|visit|welle)(no|nr|number|id)?",)

# The values of a status column.
UNPAID = ("cancelled", "canceled", "failed", "refunded", "voided")
ALSO_UNPAID = re.compile(f"(wc-)?{_UNDONE}|draft|deleted|view|click|(add_to_|remove_from_)?cart")
PAID = re.compile(r"(wc-)?(paid|completed?|succeeded|delivered|shipped)")
YES = ("true", "yes", "y", "t", "1")
# The ids that customers without an account share. Those that are numbers may also be someone's own.
GUEST = re.compile(r"(guest|gast|anonym(ous)?|unknown|walk.?in)( customer| user)?")
GUEST_NUMBERS = ("0", "-1")
# Shopify's order names, and Stripe's ids of payments.
ORDER_VALUES = r"^(#\d+|(ch|py|pi|in)_\w+)$"


def rank(name: str, patterns: Sequence[str]) -> int | None:
    """The position of the first pattern that the name fits."""
    key = unicodedata.normalize("NFC", plain(name).replace(" ", ""))
    return next((n for n, pattern in enumerate(patterns) if re.fullmatch(pattern, key)), None)


def fits(name: str, patterns: Sequence[str]) -> bool:
    return rank(name, patterns) is not None
