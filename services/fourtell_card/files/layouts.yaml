# Exports that are known by their headers. The first layout that fits is used; see fourtell.offline.tables.layouts.
# `ignore` lists what only became known after a payment, which a model must not learn from, and whole objects.

payments:
  # The Dashboard's export. Card ID is new for each payment, so it comes last. Amounts are in major units.
  - name: stripe
    title: Stripe's payments export
    signatures:
      - [Created date (UTC), Amount, Currency]
      - [id, Created (UTC), Amount, Amount Refunded]
      - [id, Created (UTC), Amount, Card Fingerprint]
    columns:
      transaction_id: id
      time: Created date (UTC)|Created (UTC)
      card_id: Card Fingerprint|Customer ID|Customer Email|Card ID
      customer_id: Customer ID
      email: Customer Email
      payment_outcome: Status
      dispute_reason: Dispute Reason
      dispute_status: Dispute Status
      label_known_time: Dispute Date (UTC)
    meanings: &outcomes
      payment_outcome:
        authorised: ^(paid|succeeded|completed|approved|authori[sz]ed|(partially )?refunded)$
        cancelled: cancel|incomplete|blocked
        declined: fail|refus|denied|declin|fraud|invalid|expired|not_enough|block_card|restricted
    ignore: &after_a_stripe_payment
      - .*(dispute|refund|captur|payout|transfer|failure|outcome|receipt).*
      - (converted|application|taxes on)[ _].*|fee|tax
      - decline reason|seller message|paid|status|(live)?mode|description|card id|net|balance_transaction
      - .*_details|metadata|shipping|source|object|review|invoice|order|radar_options|payment_(intent|method)

  # Charge objects from the API, and Sigma's table of them. https://docs.stripe.com/currencies
  - name: stripe-api
    title: Stripe's charges, in minor units
    signatures:
      - [id, created, amount, amount_refunded, currency]
    columns:
      transaction_id: id
      time: created
      card_id: payment_method_details.card.fingerprint|card_fingerprint|customer|customer_id
      customer_id: customer|customer_id
      email: billing_details.email|receipt_email
      payment_outcome: status
    meanings: *outcomes
    ignore: *after_a_stripe_payment
    conventions: {units: minor}
    decimals: {ISK: 2, MGA: 0, UGX: 2}

  # The activity download and the monthly statement. A payer has no card here, so the e-mail address stands for one.
  - name: paypal
    title: PayPal's activity download
    signatures:
      - [Date, Time, Time Zone, Gross, Transaction ID]
      - [Date, Time, Time Zone, Name, Type, Status, Amount, Transaction ID]
    columns:
      transaction_id: Transaction ID
      amount: Gross|Amount
      card_id: From Email Address|Payer ID|Name|Transaction ID
      email: From Email Address
      merchant: To Email Address
      payment_outcome: Status
    meanings: *outcomes
    ignore: ['fees?|net|total|balance.*|subject|note|.*txn id|bank .*']
    rows:
      - &paypal_payments
        column: Type
        keep: payment|donation|refund|checkout|virtual terminal|sale
        skip: reversal|hold|release|review|withdraw|deposit|\bfee|conversion|authori[sz]ation|cancel|mass pay|chargeback
      - {<<: *paypal_payments, column: Description}
      # A memo repeats a payment that has not moved money.
      - {column: Balance Impact, skip: memo}

  # Each payment has a row for every step of its life. https://docs.adyen.com/reporting
  - name: adyen-accounting
    title: Adyen's payment accounting report
    signatures:
      - [Psp Reference, Record Type, Authorised (PC)]
    columns: &adyen_columns
      transaction_id: Psp Reference
      time: Creation Date|Booking Date
      amount: Authorised (PC)
      currency: Payment Currency
      merchant: Merchant Account
      # Issuer Id is the BIN, and Shopper PAN the last four digits.
      card_id: Alias|Issuer Id+Shopper PAN|Shopper Reference|Shopper Email
      customer_id: Shopper Reference
      email: Shopper Email
      ip: Shopper IP
      bin: Issuer Id
    ignore: &after_an_adyen_payment
      - .*\((pc|sc|fc)\)|.*(currency|amount|reference|acquirer response|authorisation code).*
      - company account|(record )?type|user name|reserved\d+|booking date.*|shopper (pan|name)
    rows:
      - {column: Record Type, keep: ^Authorised$}

  # https://docs.adyen.com/reporting/received-payment-details-report
  - name: adyen
    title: Adyen's received payment details report
    signatures:
      - [Psp Reference, Creation Date, Amount, Currency]
    columns:
      <<: *adyen_columns
      amount: Amount
      currency: Currency
      payment_outcome: Acquirer Response
    meanings: *outcomes
    ignore: *after_an_adyen_payment
    rows:
      - {column: Type, skip: refund|chargeback}

  # Only the names in capitals are fixed. The others are those of AWS's sample data.
  - name: aws
    title: Amazon Fraud Detector's events
    signatures:
      - [EVENT_TIMESTAMP, EVENT_LABEL]
      - [EVENT_TIMESTAMP, EVENT_ID, ENTITY_ID]
    columns:
      transaction_id: EVENT_ID
      time: EVENT_TIMESTAMP
      label: EVENT_LABEL
      label_known_time: LABEL_TIMESTAMP
      card_id: card_fingerprint|card_id|card_number|ENTITY_ID
      customer_id: ENTITY_ID
      amount: order_price
      currency: payment_currency
      category: product_category
      email: customer_email|email_address
    missing: {ENTITY_ID: unknown}
    ignore: [entity_type]
    conventions: {dates: month-first}

  # Card is a number among one user's cards.
  - name: tabformer
    title: IBM's TabFormer transactions
    signatures:
      - [User, Card, Year, Month, Day, Amount]
      - [User, Card, Use Chip, Amount]
    columns:
      card_id: User+Card
      customer_id: User
    ignore: ['errors\?']

  - name: charges
    title: a processor's charges
    signatures:
      - [id, created, amount, card_fingerprint]
    columns:
      transaction_id: id
      time: created
      payment_outcome: status
    meanings: *outcomes

  - name: statement
    title: a card statement
    signatures:
      - [Transaction Date, Description, Amount]
    columns:
      merchant: &payee Merchant|Merchant ID|Merchant Name|Description
    ignore: &after_a_statements_entry ['post(ed|ing)? date|balance|memo']

  - name: debits-and-credits
    title: a card statement with debits and credits apart
    signatures:
      - [Transaction Date, Description, Debit, Credit]
    columns:
      merchant: *payee
      amount: Debit
      credit_amount: Credit
    ignore: *after_a_statements_entry

disputes:
  - name: stripe
    title: Stripe's disputes export
    signatures:
      - [Dispute Created (UTC), Charge ID]
    columns:
      transaction_id: Charge ID
      known_time: Dispute Created (UTC)

  # The payments export, whose disputed rows have a reason.
  - name: stripe-payments
    title: Stripe's payments export
    signatures:
      - [id, Amount, Dispute Date (UTC), Dispute Reason]
    columns:
      transaction_id: id
      known_time: Dispute Date (UTC)
      status: Dispute Status
    ignore: [status]
    rows:
      - {column: Dispute Reason, keep: .}

  - name: paypal
    title: PayPal's dispute cases report
    signatures:
      - [Case ID, Disputed transaction ID]
    columns:
      transaction_id: Disputed transaction ID
      known_time: Case filing date
      reason: Case reason
      status: Final Case Outcome|Case status

  # A row for each event of a dispute. https://docs.adyen.com/reporting/disputed-transactions
  - name: adyen
    title: Adyen's dispute transaction details report
    signatures:
      - [Psp Reference, Record Date, Record Type]
    columns:
      transaction_id: Psp Reference
      known_time: Record Date
      time_zone: Record Date TimeZone
      reason: Dispute Reason
      reason_code: CB Reason Code
      status: Record Type

  - name: disputes
    title: a list of disputes
    signatures:
      - [dispute_id]
      - [chargeback_id]
      - [charge, reason]
      - [charge_id, reason]
