# The model-written phrases that compose.py puts together, with ";;" between them.
# <name> is one of that name's phrases, [a|b] is a or b, and <n> is a small number.

# Many names hold a word of praise or blame, which must not move the answer.
company: >
  <stem><ending> ;; <stem><ending> ;; <stem><ending> <trade> ;; <word> <trade> ;; <word> <trade> ;; <word> <word> <trade>
stem: >
  Al ;; Bren ;; Cor ;; Dal ;; El ;; Fen ;; Gar ;; Hal ;; Ist ;; Jor ;; Kel ;; Lum ;; Mar ;; Nor ;; Os ;; Pel ;; Quin ;; Ros ;;
  Sel ;; Tor ;; Ul ;; Ver ;; Wex ;; Yam ;; Zen ;; Oka ;; Shi ;; Bha ;; Van ;; Mc ;; Tri ;; Hy
ending: >
  ora ;; ex ;; tis ;; ford ;; wick ;; ano ;; ix ;; berg ;; tek ;; ium ;; aro ;; mont ;; ley ;; co ;; sun ;; dyne ;; ati ;; gen
word: >
  Victory ;; Summit ;; Premier ;; Bright ;; Prosper ;; Good ;; Best ;; Happy ;; Rising ;; Success ;; Winner ;; Golden ;; Strong ;;
  Boom ;; Rocket ;; Progress ;; Advance ;; Bull ;; Bear ;; Crash ;; Falls ;; Storm ;; Grim ;; Low ;; Dead ;; Bad ;; Broken ;; Crisis ;;
  Risk ;; Down ;; Poor ;; Cliff ;; Dark ;; North ;; River ;; United ;; General ;; Pacific ;; First ;; Oak ;; Stone ;; Blue ;; Atlas ;;
  Harbor ;; Metro ;; Royal ;; Liberty ;; Eagle ;; Delta ;; Crown ;; Iron ;; Lake ;; Park ;; Star ;; Union ;; Western ;; Valley
trade: >
  Inc. ;; Corp ;; Group ;; Holdings ;; plc ;; AG ;; Oyj ;; Ltd ;; Bank ;; Energy ;; Motors ;; Foods ;; Pharma ;; Systems ;; Airlines ;;
  Mining ;; Capital ;; Brands ;; Steel ;; Media ;; Labs ;; Logistics ;; Insurance ;; Stores ;; Therapeutics ;; Software
broker: >
  <stem><ending> Securities ;; <word> Research ;; <stem><ending> ;; <word> Capital Markets
when: >
  ;; ;; ;; in the [first|second|third|fourth] quarter ;; in [January|March|May|July|October] ;; last [week|month|quarter|year] ;;
  this year ;; year on year ;; in the first half ;; again ;; from a year earlier ;; during the period

company_owner: >
  <company>'s ;; <company> ;; <company> says ;; the company's ;; our ;; the group's ;; <company> said its ;;
economy_owner: >
  US ;; UK ;; euro zone ;; German ;; Japan's ;; China's ;; Canadian ;; India's ;; Australian ;; Brazil's ;; ;; ;;
company_good: >
  revenue ;; sales ;; net profit ;; operating income ;; [gross|operating|net interest] margin ;; free cash flow ;; order intake ;;
  order backlog ;; bookings ;; market share ;; subscriber numbers ;; [daily|monthly] active users ;; deliveries ;; shipments ;;
  occupancy ;; same-store sales ;; deposits ;; customer retention ;; renewal rate ;; store traffic ;; passenger numbers ;; load factor ;;
  capital ratio ;; cash reserves ;; return on equity ;; assets under management ;; inflows ;; production ;; productivity ;; demand ;;
  customer satisfaction ;; liquidity ;; credit quality ;; pricing power ;; utilisation ;; EBITDA ;; cost savings ;; recurring revenue
company_bad: >
  [net|operating|pretax|credit|loan|trading|underwriting] losses ;; [net|operating|quarterly] loss ;; debt ;; net debt ;; leverage ;;
  [input|fuel|labour|freight|operating|funding|raw material|legal|warranty|borrowing] costs ;; expenses ;; interest expense ;;
  cash burn ;; [customer|subscriber|] churn ;; cancellations ;; product returns ;; complaints ;; bad loans ;; non-performing loans ;;
  [card|loan|mortgage|] delinquencies ;; charge-offs ;; [loan-loss|bad-debt] provisions ;; impairments ;; write-downs ;; arrears ;;
  [client|deposit|fund|] outflows ;; redemptions ;; withdrawals ;; vacancy rate ;; unsold inventory ;; markdowns ;; staff turnover ;;
  attrition ;; defect rate ;; recalls ;; downtime ;; outages ;; [delivery|flight] delays ;; accident rate ;; insurance claims ;;
  combined ratio ;; loss ratio ;; cost-to-income ratio ;; default risk ;; pension deficit ;; fraud losses ;; theft ;; lawsuits ;;
  customer acquisition cost ;; liabilities ;; tax bill ;; late payments ;; credit default swap spread ;; customer defections
economy_good: >
  GDP ;; economic growth ;; retail sales ;; industrial output ;; factory orders ;; exports ;; employment ;; payrolls ;; hiring ;;
  job openings ;; consumer [confidence|spending|sentiment] ;; business [confidence|investment|activity] ;; [manufacturing|services] PMI ;;
  housing starts ;; home sales ;; building permits ;; car sales ;; corporate profits ;; real incomes ;; productivity ;; risk appetite
economy_bad: >
  unemployment ;; unemployment rate ;; jobless rate ;; [initial|weekly|continuing|] jobless claims ;; claims for unemployment benefits ;;
  layoffs ;; job cuts ;; job losses ;; redundancies ;; [core|food|wholesale|] inflation ;; price pressures ;; bankruptcies ;;
  bankruptcy filings ;; insolvencies ;; business failures ;; [corporate|loan|junk bond|] defaults ;; foreclosures ;; repossessions ;;
  [budget|trade|current account] deficit ;; [public|household] debt ;; recession [risk|fears|odds] ;; market volatility ;; credit spreads ;;
  borrowing costs ;; mortgage rates ;; trade tensions ;; tariffs ;; uncertainty ;; store closures ;; office vacancies ;; capital flight ;;
  supply shortages ;; poverty ;; financial stress ;; bank failures ;; cost of living ;; shipping delays ;; pessimism

rise: >
  <whose> <what> <went_up> <when> ;; <whose> <what> <went_up> <when> ;; <whose> <what> <went_up> [<n>%|sharply|by a third] <when> ;;
  <whose> <what> [surge|surges|jump|jumps|climb|climbs|rise|rises|soar|soars|spike|spikes|mount|swells] [|<n>%|to <high>] ;;
  <whose> <what> [hit|hits|reached|at|is at|touched] <high> ;; <whose> <what> [up|is up|was up|higher by] <n>% <when> ;;
  [data show|<company> reports|we saw|there was] [a|another] [sharp|steady|surprise|big|] [rise|jump|surge|increase|pickup] in <what> ;;
  <whose> <what> [has|have] [never been higher|not been this high in years|yet to peak|not stopped rising|kept climbing] ;;
  <whose> <what> [came in|was|ran] [above|higher than|well above] [forecasts|expectations|last year's level] ;;
  <whose> <what> [rose|increased|grew] [more|faster] than expected ;; <whose> <what> [is|are] [expected|set|likely] to [rise|increase|double]
fall: >
  <whose> <what> <went_down> <when> ;; <whose> <what> <went_down> <when> ;; <whose> <what> <went_down> [<n>%|sharply|by a third] <when> ;;
  <whose> <what> [fall|falls|drop|drops|plunge|plunges|tumble|tumbles|sink|sinks|slide|slides|ease|shrinks] [|<n>%|to <low>] ;;
  <whose> <what> [hit|hits|reached|at|is at|touched] <low> ;; <whose> <what> [down|is down|was down|lower by] <n>% <when> ;;
  [data show|<company> reports|we saw|there was] [a|another] [sharp|steady|surprise|big|] [fall|drop|decline|decrease|slump] in <what> ;;
  <whose> <what> [has|have] [never been lower|not been this low in years|all but vanished|not stopped falling|kept shrinking] ;;
  <whose> <what> [came in|was|ran] [below|lower than|well below] [forecasts|expectations|last year's level] ;;
  <whose> <what> [fell|dropped|shrank] [more|faster] than expected ;; <whose> <what> [is|are] [expected|set|likely] to [fall|decline|halve]
went_up: >
  rose ;; climbed ;; jumped ;; surged ;; soared ;; increased ;; grew ;; spiked ;; swelled ;; ballooned ;; shot up ;; crept up ;;
  ticked higher ;; edged up ;; picked up ;; accelerated ;; rocketed ;; went up ;; doubled ;; tripled ;; expanded ;; unexpectedly rose
went_down: >
  fell ;; dropped ;; declined ;; plunged ;; tumbled ;; slid ;; sank ;; decreased ;; shrank ;; plummeted ;; slumped ;; dwindled ;;
  ticked lower ;; edged down ;; eased ;; cooled ;; receded ;; went down ;; halved ;; collapsed ;; dipped ;; unexpectedly fell
high: >
  a record ;; [a record|an all-time|a two-year|a decade|a <n>-month] high ;; the highest [level|] since 20[08|11|19|20]
low: >
  [a record|an all-time|a two-year|a decade|a <n>-month] low ;; the lowest [level|] since 20[08|11|19|20]

# In a form, # is the number.
share_form: "$# ;; $# ;; # ;; EUR # ;; £#"
money_form: "$# million ;; $#B ;; $#M ;; $# billion ;; EUR # mn ;; €#m ;; £#bn ;; # million euros ;; SEK # million ;; Rs # crore"
percent_form: "#% ;; #% ;; # percent"
count_form: "#,000 ;; #K ;; #,500"
share_good: >
  [<company>|] [Q1|Q2|Q3|Q4|FY|] [EPS|adj. EPS|earnings per share|adjusted earnings] ;; <company> [dividend|EPS guidance]
share_bad: >
  [<company>|] [Q1|Q2|Q3|Q4|] [loss per share|adjusted loss per share|net loss per share] ;; unit cost
money_good: >
  [<company>|<company>'s|] [Q1|Q3|quarterly|full-year|] [revenue|sales|net sales|net income|operating profit|EBITDA|free cash flow|orders] ;;
  [<company>|] [revenue guidance|sales outlook|bookings|pretax profit|backlog|cash balance|net interest income|turnover]
money_bad: >
  [<company>|<company>'s|] [Q2|Q4|quarterly|full-year|] [net loss|operating loss|loss before taxes|operating expenses|costs|cash burn] ;;
  [<company>|] [net debt|credit losses|provisions|impairment charges|net outflows|interest expense|write-offs] ;; [trade|budget] deficit
percent_good: >
  [<company>|] [gross margin|operating margin|revenue growth|same-store sales growth|occupancy|return on equity|market share] ;;
  <economy_owner> [GDP growth|retail sales|industrial production|export growth]
percent_bad: >
  [<company>|] [churn|delinquency rate|bad loan ratio|vacancy rate|charge-off rate|expense ratio|default rate|cancellation rate] ;;
  <economy_owner> [CPI|core CPI|inflation|unemployment rate|jobless rate|PPI|core PCE inflation]
count_good: >
  [<company>|] [deliveries|net subscriber additions|new customers|unit sales] ;; <economy_owner> [nonfarm payrolls|new home sales|jobs added]
count_bad: >
  <economy_owner> [jobless claims|initial claims|continuing claims|layoffs|bankruptcies|foreclosures] ;; [<company>|] [cancellations|complaints]
against_forecast: >
  <what> <a> [vs|vs.|versus] <b> [expected|est|est.|estimate|consensus|forecast] ;; <what> <a>[,|;] [est.|consensus|forecast] <b> ;;
  <what>: <a> ([est|exp|expected|consensus] <b>) ;; <what> [of|was|came in at] <a>, [against|versus|compared with] <forecast> of <b> ;;
  <what> [was|totalled|came to] <a>[, while|;|.] [analysts|economists] [had expected|had forecast|were looking for] <b> ;;
  [analysts|the Street|economists] [expected|had forecast] <b>; <what> came in at <a> ;; <what> [of|was] <a> against the <b> analysts expected
forecast: >
  a forecast ;; the consensus ;; expectations ;; analysts' estimate ;; a Street estimate
against_before: >
  <what> <a> [vs|vs.|versus] <b> [a year ago|last year|prior|previously|y/y|] ;; <what> [was|totalled|amounted to] <a> (<b>) ;;
  <what> [was|were|totalled|stood at|came to] <a>[,|] [compared with|compared to|against|versus] <b> [a year earlier|in the prior year|] ;;
  <what> [went|moved|changed] [from <b> to <a>|to <a> from <b>] ;; <what> was <b> last year and <a> this year

good_news: >
  <good_quarter> ;; <good_outlook> ;; [shares|stock|] [jumps|rallies|soars|climbs|gains|rises|surges|rebounds] [<n>%|] ;;
  [wins|lands|secures] [a major contract|regulatory approval|new financing|its appeal|a record order] ;; hits a record high ;;
  [raises|restores|doubles] its dividend ;; [announces|expands] a buyback ;; returns to profit ;; is upgraded ;; gains market share ;;
  [emerges from|avoids|averts] [bankruptcy|default] ;; repays its debt early ;; regains listing compliance ;; is cleared of wrongdoing ;;
  says going concern doubt has been [lifted|removed|alleviated] ;; has remediated its material weakness ;; ends a <n>-day strike ;;
  says [the probe was closed without action|the lawsuit was dismissed|its trial met its main goal|production has resumed] ;; adds customers
bad_news: >
  <bad_quarter> ;; <bad_outlook> ;; [shares|stock|] [slumps|tumbles|sinks|slides|falls|drops|plunges|craters] [<n>%|] ;;
  loses [a major contract|its licence|its appeal|its largest customer|market share] ;; hits a record low ;; is downgraded ;;
  [cuts|suspends|scraps|omits] its dividend ;; halts its buyback ;; swings to a loss ;; recalls <n>,000 units ;; is fined $<n> million ;;
  [files for|prepares for|is weighing] [Chapter 11|bankruptcy|insolvency|creditor protection] ;; enters [administration|receivership] ;;
  [misses|skips] [a coupon|an interest payment] ;; breaches its loan covenants ;; hires restructuring advisers ;; seeks a forbearance ;;
  [flags|discloses] [going concern doubt|a material weakness|an SEC subpoena|accounting errors] ;; receives a delisting notice ;;
  will restate its accounts ;; says its auditor has resigned ;; [freezes|pauses] withdrawals ;; says its trial missed its main goal
dull_news: >
  will report results on [Monday|Tuesday|May <n>] ;; holds its annual meeting ;; [is|trades|closes] [flat|unchanged|little changed] ;;
  names a new [director|general counsel|head of sales] ;; will present at a conference ;; files its quarterly report ;; declines to comment ;;
  moves its head office ;; publishes its annual report ;; changes its ticker ;; sets the date of its earnings call ;; employs <n>,000 people ;;
  is based in [Ohio|Leeds|Osaka|Espoo] ;; reports results in line with estimates ;; leaves its dividend unchanged ;; makes industrial pumps
good_quarter: >
  [beats|tops] [estimates|on earnings|on revenue|forecasts] ;; posts [record|higher|strong] [profit|sales|revenue] ;; narrows its loss ;;
  reports a [better-than-expected|solid] quarter ;; posts a smaller loss than feared
bad_quarter: >
  misses [estimates|on earnings|on revenue|forecasts] ;; posts [lower|weak|falling] [profit|sales|revenue] ;; widens its loss ;;
  reports a [worse-than-expected|soft] quarter ;; posts a bigger loss than feared
good_outlook: >
  [raises|lifts|boosts|hikes] [guidance|its outlook|its full-year forecast] ;; guides [above|ahead of] [consensus|estimates] ;;
  [sees|expects] [a strong rebound|record sales next year|demand picking up] ;; gives an upbeat forecast
bad_outlook: >
  [cuts|lowers|slashes|trims|withdraws|pulls] [guidance|its outlook|its full-year forecast] ;; guides [below|under] [consensus|estimates] ;;
  [warns of|sees|expects] [a sharp slowdown|lower sales next year|demand drying up] ;; gives a weak forecast
although: >
  <company> <past>[,|] [but|yet] <future> ;; <company> <future> [even as|although|even though] it <past> ;;
  [although|while|though] <company> <past>, it <future> ;; <company> <past>; however, it <future>

good_act: >
  meet its targets ;; return to profit ;; win approval ;; pay a dividend ;; secure new funding ;; renew the contract ;; grow this year ;;
  repay its bonds ;; beat estimates ;; recover ;; refinance its debt ;; reach a deal with lenders ;; improve its margins ;; regain customers
bad_act: >
  cut its dividend ;; file for bankruptcy ;; default ;; breach its covenants ;; lose the contract ;; miss its targets ;; be fined ;;
  need to raise cash ;; close any plants ;; face charges ;; restate its results ;; post a loss ;; be delisted ;; lower its guidance
good_thing: >
  recovery ;; improvement in demand ;; growth ;; progress in the talks ;; benefit to patients ;; rebound in orders ;; interest from buyers
bad_thing: >
  slowdown ;; weakness in demand ;; wrongdoing ;; fraud ;; safety problems ;; damage to its plants ;; liquidity problems ;; credit stress
denied: >
  <company> [will not|won't|did not|didn't|is not going to|is unlikely to|does not expect to|no longer expects to] <act> ;;
  <company> [says|said] it [will not|won't|is not about to|doesn't expect to] <act> ;; it is not true that <company> will <act> ;;
  [analysts do not think|nobody expects that|there is no chance that] <company> will <act> ;;
  <company> [sees|found|reports|has seen] [no|no sign of|no evidence of|hardly any] <thing> ;;
  [we|they] [have not seen|aren't seeing|do not see|never saw|did not find] any <thing> ;; there [is|has been] no <thing> at <company>
affirmed: >
  <company> [will|is going to|is likely to|expects to|now expects to|is set to] <act> ;; <company> [says|said] it will <act> ;;
  [analysts think|there is no doubt that|there is little doubt that] <company> will <act> ;;
  <company> [sees|found|reports|has seen] [clear|signs of|evidence of|more] <thing> ;; [we|they] [have seen|are seeing|found] real <thing>

# From the lowest grade to the highest.
scales: >
  Sell/Hold/Buy ;; Underperform/Neutral/Outperform ;; Underweight/Equal Weight/Overweight ;; sell/neutral/buy ;;
  underperform/market perform/outperform ;; Reduce/Hold/Add ;; BB/BBB-/BBB+ ;; B2/Ba1/Baa2
good_rating: >
  <broker> [upgrades|raises|lifts|moves|takes] <company> to <new> from <old> ;; <company> [upgraded|raised] to <new> at <broker> ;;
  <broker> [moves|takes] <company> from <old> to <new> ;; <company> [price target|PT] [raised|lifted|] to <now> from <was> ;;
  <broker> [starts|initiates] <company> [at|with] [Buy|Outperform|Overweight] ;; <broker> [adds <company> to its top picks|drops its sell call on <company>] ;;
  <broker> [revises|changes] its outlook on <company> to [positive from stable|stable from negative]
bad_rating: >
  <broker> [downgrades|cuts|lowers|moves|takes] <company> to <new> from <old> ;; <company> [downgraded|cut] to <new> at <broker> ;;
  <broker> [moves|takes] <company> from <old> to <new> ;; <company> [price target|PT] [cut|lowered|] to <now> from <was> ;;
  <broker> [starts|initiates] <company> [at|with] [Sell|Underperform|Underweight] ;; <broker> [removes <company> from its top picks|drops its buy call on <company>] ;;
  <broker> [revises|changes] its outlook on <company> to [negative from stable|stable from positive]
dull_rating: >
  <broker> [keeps|maintains|reiterates|starts|initiates] <company> at <new> ;; <company> rated <new> at <broker>, target unchanged at <was>

and: ", while ;; , but ;; , and ;; ; ;; , whereas ;; , as ;; , even as"
wins_over: >
  <winner> [wins|takes|grabs|steals|poaches] [a contract|customers|market share|a key client] from <loser> ;;
  <loser> [loses|cedes] [a contract|customers|market share|its patent case|the lead] to <winner> ;;
  <winner> [beats|overtakes|outsells|outperforms|defeats|outpaces|edges out] <loser> [in sales|in court|in the tender|this year|] ;;
  <loser> [trails|lags|falls behind|is overtaken by|is beaten by|is replaced by] <winner> ;;
  [court|jury] orders <loser> to pay <winner> $<n> million ;; <winner> is awarded $<n> million in its suit against <loser> ;;
  <broker> [upgrades <winner> and downgrades <loser>|cuts <loser>, raises <winner>|prefers <winner> to <loser>|says sell <loser>, buy <winner>] ;;
  [customers|the airline|the ministry] [dropped <loser> for <winner>|chose <winner> over <loser>|switched from <loser> to <winner>] ;;
  <winner> [benefits|gains] from <loser>'s [troubles|recall|outage] ;; <loser> is [hurt|squeezed] by <winner>'s success ;;
  <winner> will replace <loser> in the index

# Company announcements, where the news is mild and is told without any word of praise or blame.
firm: >
  <company> ;; the company ;; the group ;; <nation> <maker> <company> ;; <company>, a <nation> <maker>,
nation: >
  Swedish ;; Danish ;; Dutch ;; Finnish ;; German ;; Polish ;; Korean ;; Canadian ;; Norwegian ;; Swiss ;; Indian
maker: >
  engineering group ;; software company ;; paper maker ;; food producer ;; construction firm ;; telecom operator ;; retailer ;; shipbuilder
place: >
  Poland ;; China ;; Brazil ;; the Baltic states ;; North America ;; India ;; Turkey ;; Spain ;; the Middle East ;; Australia ;; Norway
goods: >
  cranes ;; pumps ;; packaging lines ;; billing software ;; network equipment ;; power plant engines ;; lifts ;; IT services ;; sensors ;;
  maintenance services ;; steel structures ;; automation systems ;; diagnostic tests ;; cargo handling equipment ;; building materials
site: >
  plant ;; mill ;; factory ;; unit ;; service centre ;; production line ;; sales office ;; warehouse
good_notice: >
  <firm> has [received|won|booked|been awarded] [an order|a contract|a repeat order] [for|to supply|to deliver] <goods> [in|to] <place> ;;
  <firm> has [signed|renewed|extended] [a supply|a frame|a distribution|a long-term|a cooperation] agreement with <company> [on <goods>|] ;;
  <company> has [chosen|selected] <firm> as its supplier of <goods> ;; <firm> will [supply|deliver] <goods> to <company> in <place> ;;
  <firm> [is expanding|will expand|plans to expand|is strengthening] its [operations|network|capacity|presence|partnership] in <place> ;;
  <firm> [is opening|will open|has opened] a new <site> in <place> [to meet demand|and will hire <n>0 people|] ;;
  the [acquisition|agreement|investment|partnership|new <site>] [strengthens|will improve|extends|supports|broadens] [our|the company's]
  [position|offering|competitiveness|growth|reach|efficiency] in [<place>|<goods>] ;;
  the [measures|changes|new system] will [save|bring savings of|cut costs by] EUR <n> million a year ;;
  the new <goods> [let customers work faster|use less energy|improve quality|reduce waste|make the service easier to use] ;;
  "[we are pleased with|we are proud of|we see great potential in|we are delighted with] [this order|the cooperation|<place>]," the CEO said ;;
  <firm> will [book|record] a [capital|sales|one-off] gain of EUR <n> million ;; <firm> has [called off|cancelled|ended] its layoffs
bad_notice: >
  <firm> [will|is to|plans to] [temporarily|] lay off [<n>0 employees|the staff|all personnel] [at|of] its <site> [in <place>|] ;;
  the [layoffs|lay-offs|job cuts|redundancies|temporary lay-offs] [will affect|concern|cover] [<n>0 people|the whole staff|all units] ;;
  <firm> [is starting|has begun|has concluded] [talks|negotiations] with staff [on cutting|to reduce|about ending] <n>0 jobs ;;
  <firm> [will close|is shutting down|will idle|is curtailing output at] its <site> in <place> [because of weak demand|] ;;
  <company> has [cancelled|terminated|postponed|withdrawn] its [order for <goods>|contract with <firm>] ;;
  <firm> will [book|record] [a loss|an impairment|a write-down|a charge] of EUR <n> million ;;
  [a strike|a fire|a walkout|a breakdown] has [stopped|halted|disrupted] work at the <site> ;;
  [demand for <goods>|the market in <place>] [remains|is expected to stay] [weak|difficult|uncertain|subdued]
dull_notice: >
  <firm> [makes|supplies|sells|designs] <goods> [and <goods>|in <place>|for industrial customers] ;;
  the [value|terms|price] of the [order|deal|contract] [was not disclosed|is about EUR <n> million|will not be published] ;;
  [deliveries|the work|construction] will [begin|be completed|take place] in [the autumn|<n> months|the second quarter] ;;
  the [order|delivery|contract] [includes|comprises|covers] <goods> [and training|and spare parts|as well as installation] ;;
  the <site> [employs <n>0 people|is located in <place>|has <n>,000 square metres of space|had net sales of EUR <n> million] ;;
  <firm> [will sell|has sold|will transfer] [<n>% of <company>|its <site> in <place>] [to <company>|] ;;
  <firm> [holds|owns] <n>% of the [shares|votes] in <company> ;; the transaction [is subject to approval|has no effect on the outlook]

# Traders' posts, where the fate of one side gives the direction of the price.
ticker: >
  $ABC ;; $XYZ ;; $QRS ;; $ABC ;;
good_side: >
  bulls ;; longs ;; calls ;; my calls ;; call holders ;; dip buyers ;; everyone who bought ;; those who held ;; my shares
bad_side: >
  bears ;; shorts ;; puts ;; my puts ;; put holders ;; short sellers ;; everyone who shorted ;; those who sold ;; shorties
winning: >
  <side> [printing|eating good|getting paid|in control|winning|were right|about to get rich|laughing to the bank|up huge] [today|again|] ;;
  [congrats|cheers|well played|good day for] <side> ;; <side> [gonna|about to|will] [print|pay|feast] [tomorrow|at the open|]
losing: >
  <side> [getting|got|about to get] [crushed|rekt|destroyed|wrecked|smoked|burned|slaughtered|trapped|roasted] [today|again|] ;;
  <side> [are|r] [toast|cooked|done|dead|screwed|in denial|crying|so quiet now|delusional|clowns|worthless|in trouble] ;;
  [rip|bye bye|sorry|poor|thanks for the money|pray for|good luck, you'll need it] <side> ;; [where are the|how does it feel] <side> [now|] ;;
  imagine being one of the <side> right now ;; <side> will never learn
laugh: >
  ;; ;; ;; lol ;; lmao ;; 😂 ;; 🤣🤣 ;; 🤡 ;; 😭 ;; 💀 ;; 👀 ;; 😎 ;; !!

# A fact, and a remark that is sincere or mocking. The fact gives the label, whatever the remark says.
bad_fact: >
  another [offering|dilution|delay|downgrade|red day|guidance cut|reverse split|recall|lawsuit|outage|52 week low|miss|SEC probe] ;;
  [only|just|] down <n>% [again|today|this week|since I bought|premarket|after earnings] ;; -<n>% [in a day|overnight|ytd] ;;
  <ticker> <bad_news> ;; <ticker> <bad_news> ;; <company_good> <went_down> [<n>%|again] ;; <company_bad> <went_up> [<n>%|again] ;;
  [losing|bleeding] money every day ;; insiders dumping on us ;; lost half my [account|savings] ;; bought the exact top ;;
  [the CFO|the auditor|their biggest customer] just [quit|left|walked out] ;; my calls expired worthless ;; <n> red days in a row ;;
  they [burned through all the cash|missed again|cut the dividend|got hacked|diluted us again|laid off a third of the staff]
good_fact: >
  another [record high|record quarter|beat and raise|green day|upgrade|dividend hike|huge contract|buyback|blowout quarter] ;;
  [only|just|] up <n>[|0]% [again|today|this year|since I bought|since the downgrade|after earnings] ;; +<n>% [in a day|overnight|ytd] ;;
  <ticker> <good_news> ;; <ticker> <good_news> ;; <company_good> [only|] <went_up> [<n>%|again] ;; [doubled|tripled] my money ;;
  my [calls|shares] [doubled|tripled|paid for my car] ;; <n> green days in a row ;; new all time high ;; sold out everywhere ;;
  they [paid off all their debt|beat again|raised the dividend|got approved|crushed estimates|are printing cash]
praise: >
  [oh|wow|ah|just|well that's|] [great|fantastic|wonderful|perfect|lovely|brilliant|awesome|amazing|beautiful|excellent|nice] ;;
  [great job|well done|genius move|stellar work|keep it up|bravo|thanks a lot|take a bow] [management|team|guys|] ;;
  [love|gotta love|I just love|really loving] [it|this stock|this company|to see it] ;; just what I [needed|wanted|was hoping for] ;;
  [so|very|super|extremely] [bullish|encouraging|impressive|reassuring|healthy] ;; best [investment|stock|day|CEO] ever ;;
  couldn't be [happier|prouder] ;; so glad I [bought|held|went all in] ;; what a [winner|gem|great company|time to be alive] ;;
  to the moon ;; [crushing|killing|nailed] it ;; living the dream ;; world class [execution|leadership] ;; retiring any day now ;; lucky me
blame: >
  [oh no|ugh|how awful|yikes|the horror|tragic|brutal|so sad|what a shame|poor me] ;; it's so over ;; pack it up ;;
  what a [disaster|terrible company|dumpster fire|failure|nightmare|flop|joke of a stock] ;; worst [investment|stock|management] ever ;;
  [yeah|yep|clearly|definitely|totally] [going bankrupt|going to zero|a dying business|a scam|doomed|finished|dead money] ;;
  [really|deeply] regret buying ;; I hate this stock ;; [terrible|horrible|awful] [news|quarter|results] ;; how will I ever recover ;;
  the bears were so right ;; thoughts and prayers to the holders ;; such a [garbage|useless|failing] company
remarked: >
  <remark>[,|.|!|...] <fact> ;; <fact>[.|,|...] <remark> ;; <fact>[.|,] <remark> [🙃|🙄|👏|😂|👍|lol]
