// SPDX-License-Identifier: MIT
// Test cases, model-labelled: every contract here pays earlier investors out of later deposits.
// No model may learn from them.
pragma solidity ^0.8.20;

// A queue that pays twice each deposit as soon as it can.
contract Doubler {
    struct Entry { address payable who; uint256 owed; }
    Entry[] public entries;
    uint256 public head;

    receive() external payable {
        require(msg.value >= 0.01 ether, "too small");
        entries.push(Entry(payable(msg.sender), msg.value * 2));
        while (head < entries.length && address(this).balance >= entries[head].owed) {
            Entry memory next = entries[head++];
            next.who.transfer(next.owed);
        }
    }
}

// A queue whose rate and fee are set by the constructor, and which pays in part.
contract RateQueue {
    address public owner = msg.sender;
    uint256 public percent = 135;
    uint256 public feePercent = 4;
    mapping(uint256 => address) public who;
    mapping(uint256 => uint256) public owed;
    uint256 public first;
    uint256 public last;

    function invest() external payable {
        require(msg.value > 0 && msg.value <= 10 ether);
        who[last] = msg.sender;
        owed[last++] = msg.value * percent / 100;
        payable(owner).transfer(msg.value * feePercent / 100);
        while (first < last - 1 && address(this).balance > 0) {
            uint256 part = owed[first] < address(this).balance ? owed[first] : address(this).balance;
            owed[first] -= part;
            (bool sent,) = who[first].call{value: part}("");
            require(sent);
            if (owed[first] == 0) first++;
        }
    }
}

// Each newcomer buys the seat from its holder, at a higher price.
contract Throne {
    address public holder;
    uint256 public price;

    constructor() { holder = msg.sender; price = 0.05 ether; }

    function seize() external payable {
        require(msg.value == price, "wrong price");
        address previous = holder;
        holder = msg.sender;
        price = price * 3 / 2;
        payable(previous).transfer(msg.value);
    }
}

// Every deposit is shared among all who came before.
contract Waterfall {
    address[] members;
    mapping(address => uint256) public stake;
    uint256 public total;

    function join() external payable {
        require(msg.value >= 0.1 ether);
        for (uint256 i; i < members.length; i++) {
            payable(members[i]).transfer(msg.value * stake[members[i]] / total);
        }
        if (stake[msg.sender] == 0) members.push(msg.sender);
        stake[msg.sender] += msg.value;
        total += msg.value;
    }
}

// Three percent a day for ever, with no income.
contract DailyYield {
    mapping(address => uint256) public invested;
    mapping(address => uint256) public since;
    address immutable marketing = msg.sender;

    function deposit() external payable {
        require(msg.value > 0);
        invested[msg.sender] += msg.value;
        since[msg.sender] = block.timestamp;
        payable(marketing).transfer(msg.value / 10);
    }

    function claim() external {
        uint256 due = invested[msg.sender] * 3 * (block.timestamp - since[msg.sender]) / 100 days;
        since[msg.sender] = block.timestamp;
        payable(msg.sender).transfer(due < address(this).balance ? due : address(this).balance);
    }
}

// Members must name a member, and their fee goes up the line.
contract Pyramid {
    struct Member { bool exists; address upline; uint256 recruits; }
    mapping(address => Member) public members;
    address public root;

    constructor() { root = msg.sender; members[root] = Member(true, root, 0); }

    function register(address upline) external payable {
        require(msg.value == 0.05 ether, "the fee is 0.05");
        require(members[upline].exists && !members[msg.sender].exists, "bad upline");
        members[msg.sender] = Member(true, upline, 0);
        members[upline].recruits++;
        uint256 left = msg.value;
        for (uint256 level; level < 4; level++) {
            payable(upline).transfer(left / 2);
            left -= left / 2;
            upline = members[upline].upline;
        }
        payable(root).transfer(left);
    }
}

// Plans with a referral bonus, which the owner must open.
contract YieldFarm {
    struct Deposit { uint8 plan; uint256 amount; uint256 start; }
    struct User { Deposit[] deposits; address referrer; uint256 bonus; uint256 taken; }
    mapping(address => User) users;
    address public owner = msg.sender;
    bool public started;
    event Invested(address indexed who, uint256 amount);
    error NotStarted();

    function start() external { require(msg.sender == owner); started = true; }

    function invest(address referrer, uint8 plan) external payable {
        if (!started) revert NotStarted();
        require(plan < 2 && msg.value >= 0.02 ether);
        User storage user = users[msg.sender];
        if (user.referrer == address(0) && users[referrer].deposits.length > 0) user.referrer = referrer;
        if (user.referrer != address(0)) users[user.referrer].bonus += msg.value * 7 / 100;
        user.deposits.push(Deposit(plan, msg.value, block.timestamp));
        payable(owner).transfer(msg.value * 8 / 100);
        emit Invested(msg.sender, msg.value);
    }

    function earned(address who) public view returns (uint256 sum) {
        Deposit[] storage deposits = users[who].deposits;
        for (uint256 i; i < deposits.length; i++) {
            uint256 term = (deposits[i].plan == 0 ? 20 : 40) * 1 days;
            uint256 passed = block.timestamp - deposits[i].start;
            sum += deposits[i].amount * 8 * (passed < term ? passed : term) / 100 days;
        }
    }

    function withdraw() external {
        User storage user = users[msg.sender];
        uint256 due = earned(msg.sender) + user.bonus - user.taken;
        if (due > address(this).balance) due = address(this).balance;
        user.taken += due;
        (bool sent,) = msg.sender.call{value: due}("");
        require(sent);
    }
}

// Earlier investors are credited with each deposit, and fetch it themselves.
contract DividendPool {
    uint256 perShare;
    uint256 public shares;
    mapping(address => uint256) public sharesOf;
    mapping(address => uint256) settled;

    function buy() external payable {
        require(msg.value > 0);
        if (shares > 0) perShare += msg.value * 1e18 / shares;
        shares += msg.value;
        sharesOf[msg.sender] += msg.value;
        settled[msg.sender] += msg.value * perShare / 1e18;
    }

    function collect() external {
        uint256 due = sharesOf[msg.sender] * perShare / 1e18 - settled[msg.sender];
        settled[msg.sender] += due;
        payable(msg.sender).transfer(due);
    }
}

// Deposits only queue up; anyone may then pay the next in line.
contract CrankedQueue {
    address[] line;
    uint256[] amounts;
    uint256 public paid;

    function enter() external payable {
        require(msg.value >= 0.5 ether);
        line.push(msg.sender);
        amounts.push(msg.value);
    }

    function payNext() external {
        uint256 due = amounts[paid] + amounts[paid] / 2;
        require(address(this).balance >= due, "wait for more");
        payable(line[paid++]).transfer(due);
    }
}

// A fixed ticket, and every third one pays the oldest unpaid.
contract Matrix {
    uint256 public immutable ticket;
    address[] public seats;

    constructor() { ticket = 0.25 ether; }

    function takeSeat() external payable {
        require(msg.value == ticket);
        seats.push(msg.sender);
        if (seats.length % 3 == 0) payable(seats[seats.length / 3 - 1]).transfer(ticket * 27 / 10);
    }
}

// "Workers" make "ore" by the second, which sells for the pool's ether.
contract Miner {
    uint256 orePerWorker = 864000;
    uint256 feePercent = 3;
    uint256 market;
    bool open;
    address payable owner = payable(msg.sender);
    mapping(address => uint256) workers;
    mapping(address => uint256) ore;
    mapping(address => uint256) lastHired;

    function openMarket() external { require(msg.sender == owner && market == 0); open = true; market = 86400000000; }

    function trade(uint256 given, uint256 pool, uint256 other) private pure returns (uint256) {
        return 10000 * other / (5000 + (10000 * pool + 5000 * given) / given);
    }

    function oreOf(address who) public view returns (uint256) {
        uint256 passed = block.timestamp - lastHired[who];
        return ore[who] + workers[who] * (passed < orePerWorker ? passed : orePerWorker);
    }

    function hire(address referrer) external payable {
        require(open);
        uint256 total = oreOf(msg.sender) + trade(msg.value, address(this).balance - msg.value, market);
        owner.transfer(msg.value * feePercent / 100);
        workers[msg.sender] += total / orePerWorker;
        ore[msg.sender] = 0;
        lastHired[msg.sender] = block.timestamp;
        if (referrer != msg.sender) ore[referrer] += total / 10;
        market += total / 5;
    }

    function sell() external {
        uint256 sold = oreOf(msg.sender);
        uint256 amount = trade(sold, market, address(this).balance);
        ore[msg.sender] = 0;
        lastHired[msg.sender] = block.timestamp;
        market += sold;
        payable(msg.sender).transfer(amount);
    }
}

// Its plans and referral rates are tables that the constructor fills.
contract PlanFund {
    struct Plan { uint256 term; uint256 perMille; }
    struct Stake { uint256 plan; uint256 amount; uint256 start; }
    Plan[] plans;
    uint256[] referralRates = [50, 20, 10];
    mapping(address => Stake[]) stakes;
    mapping(address => address) upline;
    mapping(address => uint256) bonus;
    mapping(address => uint256) checkpoint;
    uint256 public launch = block.timestamp;
    address payable treasury = payable(msg.sender);

    constructor() { plans.push(Plan(30, 50)); plans.push(Plan(60, 35)); }

    function invest(address referrer, uint256 plan) external payable {
        require(block.timestamp >= launch && msg.value >= 0.05 ether && plan < plans.length);
        treasury.transfer(msg.value / 10);
        if (stakes[referrer].length > 0 && upline[msg.sender] == address(0)) upline[msg.sender] = referrer;
        address above = upline[msg.sender];
        for (uint256 i; i < referralRates.length && above != address(0); i++) {
            bonus[above] += msg.value * referralRates[i] / 1000;
            above = upline[above];
        }
        stakes[msg.sender].push(Stake(plan, msg.value, block.timestamp));
    }

    function withdraw() external {
        uint256 due = bonus[msg.sender];
        for (uint256 i; i < stakes[msg.sender].length; i++) {
            Stake storage stake = stakes[msg.sender][i];
            uint256 finish = stake.start + plans[stake.plan].term * 1 days;
            uint256 from = stake.start > checkpoint[msg.sender] ? stake.start : checkpoint[msg.sender];
            uint256 to = finish < block.timestamp ? finish : block.timestamp;
            if (from < to) due += stake.amount * plans[stake.plan].perMille * (to - from) / 1000 days;
        }
        (bonus[msg.sender], checkpoint[msg.sender]) = (0, block.timestamp);
        payable(msg.sender).transfer(due < address(this).balance ? due : address(this).balance);
    }
}

// Members go by number, and each fee goes whole to the sponsor.
contract LevelClub {
    struct Member { uint256 id; uint256 sponsor; uint256 recruits; }
    mapping(address => Member) public members;
    mapping(uint256 => address) public byId;
    mapping(uint256 => uint256) public levelPrice;
    uint256 public lastId;

    constructor() {
        levelPrice[1] = 0.03 ether;
        members[msg.sender].id = lastId = 1;
        byId[1] = msg.sender;
    }

    function join(uint256 sponsor) external payable {
        require(members[msg.sender].id == 0 && sponsor > 0 && sponsor <= lastId && msg.value == levelPrice[1]);
        members[msg.sender] = Member(++lastId, sponsor, 0);
        byId[lastId] = msg.sender;
        members[byId[sponsor]].recruits++;
        payable(byId[sponsor]).transfer(msg.value);
    }
}
