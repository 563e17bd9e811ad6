// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

// Tokens are claimed after the sale, or the money is refunded if it fails.
contract Presale is Money {
    IERC20 public sold;
    uint constant RATE = 500;
    uint constant SOFT_CAP = 200 * UNIT;
    uint public end = block.timestamp + 14 days;
    uint public raised;
    uint public totalInvestors;
    mapping(address => uint) public contributed;

    function invest(uint amount) external payable {
        require(block.timestamp < end, "Sale has ended");
        amount = take(amount);
        contributed[msg.sender] += amount;
        raised += amount;
        totalInvestors++;
    }

    function claim() external {
        require(block.timestamp >= end, "Sale is open");
        uint mine = contributed[msg.sender];
        contributed[msg.sender] = 0;
        if (raised >= SOFT_CAP) sold.transfer(msg.sender, mine * RATE);
        else give(msg.sender, mine);
    }

    function finalize() external onlyOwner { require(raised >= SOFT_CAP); give(owner, held()); }
}

// A sale that pays any affiliate a commission.
contract AffiliateIco is Money {
    IERC20 public sold;
    uint constant RATE = 1200;
    uint constant COMMISSION = 10;
    mapping(address => uint) public bought;

    function buyTokens(address referrer, uint amount) external payable {
        amount = take(amount);
        bought[msg.sender] += amount;
        sold.transfer(msg.sender, amount * RATE);
        if (referrer != address(0) && referrer != msg.sender) give(referrer, amount * COMMISSION / 100);
        give(owner, held());
    }
}

// A sale in which earlier buyers earn a commission on two levels, and tokens vest.
contract ReferralPresale is Money {
    IERC20 public sold;
    uint constant RATE = 40;
    mapping(address => uint) public allocation;
    mapping(address => address) public referrerOf;
    mapping(address => uint) claimed;
    uint public listing;
    mapping(address => uint) public referralCount;

    function buy(address referrer, uint amount) external payable {
        amount = take(amount);
        allocation[msg.sender] += amount * RATE;
        if (allocation[referrer] > 0 && referrer != msg.sender) {
            referrerOf[msg.sender] = referrer;
            referralCount[referrer]++;
            give(referrer, amount * 5 / 100);
            if (referrerOf[referrer] != address(0)) give(referrerOf[referrer], amount * 2 / 100);
        }
        give(owner, held());
    }

    function claim() external {
        uint due = allocation[msg.sender] * min(block.timestamp - listing, 90 days) / 90 days - claimed[msg.sender];
        claimed[msg.sender] += due;
        sold.transfer(msg.sender, due);
    }
}

// A collection whose minters may name a holder, who earns a commission.
contract Collection is Money {
    uint constant PRICE = UNIT / 25;
    uint public totalSupply;
    mapping(uint => address) public ownerOf;
    mapping(address => uint) public balanceOf;
    mapping(address => uint) public commission;
    mapping(uint => address) public getApproved;

    function mint(uint count, address friend) external payable {
        require(count > 0 && count <= 5 && totalSupply + count <= 8888, "Sold out");
        charge(PRICE * count);
        if (balanceOf[friend] > 0) commission[friend] += PRICE * count / 10;
        for (uint i; i < count; i++) ownerOf[++totalSupply] = msg.sender;
        balanceOf[msg.sender] += count;
    }

    function approve(address to, uint id) external { require(ownerOf[id] == msg.sender); getApproved[id] = to; }

    function claimCommission() external {
        uint due = commission[msg.sender];
        commission[msg.sender] = 0;
        give(msg.sender, due);
    }

    function withdraw() external onlyOwner { give(owner, held()); }
}

// Tiers of a paid service, with a discount code that earns its holder something.
contract Subscription is Money {
    mapping(uint => uint) public priceOfTier;
    mapping(address => uint) public expires;
    mapping(address => uint) public tierOf;

    function setPrice(uint tier, uint price) external onlyOwner { priceOfTier[tier] = price; }

    function subscribe(uint tier, address partner) external payable {
        require(priceOfTier[tier] > 0, "Invalid level");
        charge(priceOfTier[tier]);
        (tierOf[msg.sender], expires[msg.sender]) = (tier, block.timestamp + 30 days);
        give(partner, priceOfTier[tier] * 15 / 100);
        give(owner, held());
    }
}

// Sellers list items, and buyers pay them less a fee.
contract Bazaar is Money {
    struct Listing { address seller; uint price; }
    mapping(uint => Listing) public listings;
    mapping(uint => address) public holder;
    uint public count;
    uint constant FEE = 25;

    function list(uint price) external { listings[++count] = Listing(msg.sender, price); }

    function buy(uint id) external payable {
        Listing memory item = listings[id];
        require(item.seller != address(0), "Not listed");
        charge(item.price);
        delete listings[id];
        holder[id] = msg.sender;
        give(item.seller, item.price - item.price * FEE / 1000);
    }

    function collectFees() external onlyOwner { give(owner, held()); }
}

// Each bid refunds the one before it.
contract EnglishAuction is Money {
    address public leader;
    uint public highest;
    uint public end = block.timestamp + 3 days;

    function bid(uint amount) external payable {
        amount = take(amount);
        require(block.timestamp < end && amount >= highest + highest / 20, "Bid too low");
        if (leader != address(0)) give(leader, highest);
        (leader, highest) = (msg.sender, amount);
    }

    function settle() external { require(block.timestamp >= end); give(owner, held()); }
}

// Pays a list of people what the sender says.
contract Payroll is Money {
    function pay(address[] calldata people, uint[] calldata wages, uint total) external payable {
        total = take(total);
        for (uint i; i < people.length; i++) { total -= wages[i]; give(people[i], wages[i]); }
    }

    function recover(address to, uint amount) external onlyOwner { give(to, amount); }
}

// A token that takes a tax on transfers, and whose treasury passes its income on.
contract TaxToken is Money {
    uint constant TAX = 5;
    uint public totalSupply = 1e27;
    address public marketing = msg.sender;
    mapping(address => uint) public balanceOf;
    mapping(address => mapping(address => uint)) public allowance;
    mapping(address => uint) public lastTrade;

    receive() external payable {}
    function approve(address spender, uint amount) external returns (bool) { allowance[msg.sender][spender] = amount; return true; }
    function transfer(address to, uint amount) external returns (bool) { return move(msg.sender, to, amount); }

    function transferFrom(address from, address to, uint amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        return move(from, to, amount);
    }

    function move(address from, address to, uint amount) private returns (bool) {
        balanceOf[from] -= amount;
        balanceOf[to] += amount - amount * TAX / 100;
        balanceOf[address(this)] += amount * TAX / 100;
        lastTrade[from] = block.timestamp;
        if (held() > UNIT) { give(marketing, held() / 2); give(owner, held()); }
        return true;
    }
}
