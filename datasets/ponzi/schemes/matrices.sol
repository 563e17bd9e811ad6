// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

// Three places under each member. The third payment goes up the line and opens the places again.
contract ThreePlaces is Money {
    struct Slot { address parent; address[] partners; bool active; }
    struct User { uint id; address referrer; mapping(uint8 => Slot) levels; }
    mapping(address => User) users;
    mapping(uint8 => uint) public levelPrice;
    mapping(uint => address) public idToAddress;
    uint public lastUserId = 2;

    constructor() {
        users[owner].id = 1;
        for (uint8 i = 1; i <= 10; i++) (levelPrice[i], users[owner].levels[i].active) = (UNIT / 40 << i, true);
    }

    function isUserExists(address user) public view returns (bool) { return users[user].id != 0; }

    function registrationExt(address referrer) external payable {
        require(!isUserExists(msg.sender), "user exists");
        require(isUserExists(referrer), "referrer not exists");
        (users[msg.sender].id, users[msg.sender].referrer) = (lastUserId, referrer);
        idToAddress[lastUserId++] = msg.sender;
        open(1);
    }

    function buyNewLevel(uint8 level) external payable {
        require(level > 1 && level <= 10 && users[msg.sender].levels[level - 1].active, "invalid level");
        open(level);
    }

    function open(uint8 level) private {
        charge(levelPrice[level]);
        users[msg.sender].levels[level].active = true;
        address up = users[msg.sender].referrer;
        while (true) {
            Slot storage slot = users[up].levels[level];
            if (slot.active) {
                slot.partners.push(msg.sender);
                if (slot.partners.length < 3 || up == owner) return give(up, levelPrice[level]);
                delete slot.partners;
            }
            up = users[up].referrer;
        }
    }
}

// A binary tree with spillover, in which members go by number and levels expire.
contract ExpiringTree is Money {
    struct User { bool isExist; uint id; uint referrerID; address[] referral; mapping(uint => uint) levelExpired; }
    mapping(address => User) public users;
    mapping(uint => address) public userList;
    uint public currUserID = 1;
    uint constant PERIOD = 100 days;
    uint constant PRICE = UNIT / 20;

    constructor() { (users[owner].isExist, users[owner].id, userList[1]) = (true, 1, owner); }

    function regUser(uint referrerID) external payable {
        require(!users[msg.sender].isExist, "User exist");
        require(referrerID > 0 && referrerID <= currUserID, "Incorrect referrer Id");
        charge(PRICE);
        while (users[userList[referrerID]].referral.length >= 3) referrerID = users[users[userList[referrerID]].referral[0]].id;
        User storage user = users[msg.sender];
        (user.isExist, user.id, user.referrerID) = (true, ++currUserID, referrerID);
        userList[currUserID] = msg.sender;
        users[userList[referrerID]].referral.push(msg.sender);
        pay(1);
    }

    function buyLevel(uint level) external payable {
        require(users[msg.sender].isExist && level > 0 && level <= 8, "Incorrect level");
        charge(PRICE * level);
        pay(level);
    }

    function pay(uint level) private {
        users[msg.sender].levelExpired[level] = block.timestamp + PERIOD;
        address up = msg.sender;
        for (uint i; i < level; i++) up = userList[users[up].referrerID];
        give(users[up].levelExpired[level] >= block.timestamp ? up : owner, PRICE * level);
    }
}

// A small share of the fee goes to each of ten uplines.
contract Unilevel is Money {
    uint constant FEE = UNIT / 2;
    uint constant SHARE = 6;
    mapping(address => address) public uplineOf;
    mapping(address => uint) public earned;

    function register(address sponsor) external payable {
        require(uplineOf[msg.sender] == address(0) && (sponsor == owner || uplineOf[sponsor] != address(0)), "Bad sponsor");
        charge(FEE);
        uplineOf[msg.sender] = sponsor;
        for (uint i; i < 10 && sponsor != address(0); i++) {
            earned[sponsor] += FEE * SHARE / 100;
            give(sponsor, FEE * SHARE / 100);
            sponsor = uplineOf[sponsor];
        }
        give(owner, held());
    }
}

// Commissions are credited up the line, and withdrawn later.
contract CreditedLine is Money {
    uint[8] public shares = [30, 15, 10, 8, 5, 4, 3, 2];
    mapping(address => address) parent;
    mapping(address => uint) public wallet;
    mapping(address => uint) public rank;

    function signUp(address inviter) external {
        require(parent[msg.sender] == address(0) && (parent[inviter] != address(0) || inviter == owner), "No inviter");
        parent[msg.sender] = inviter;
    }

    function buyPackage(uint amount) external payable {
        require(parent[msg.sender] != address(0), "Sign up first");
        amount = take(amount);
        rank[msg.sender] += amount;
        address up = parent[msg.sender];
        for (uint i; i < 8 && up != address(0); i++) {
            wallet[up] += amount * shares[i] / 100;
            up = parent[up];
        }
    }

    function cashOut() external {
        uint amount = wallet[msg.sender];
        wallet[msg.sender] = 0;
        give(msg.sender, amount);
    }
}

// One line for everyone: each member is paid by the next three.
contract AutoPool is Money {
    uint constant PRICE = UNIT / 10;
    mapping(uint => address) public pool1userList;
    mapping(address => uint) public received;
    uint public pool1currUserID = 1;
    uint public pool1activeUserID = 1;

    constructor() { pool1userList[1] = owner; }

    function buyPool1() external payable {
        charge(PRICE);
        pool1userList[++pool1currUserID] = msg.sender;
        address head = pool1userList[pool1activeUserID];
        give(head, PRICE);
        if (++received[head] >= 3) pool1activeUserID++;
    }
}

// A queue that pays each deposit back with a third more, out of later ones.
contract Multiplier is Money {
    uint constant MULTIPLIER = 133;
    struct Place { address account; uint expected; }
    Place[] public queue;
    uint public head;

    function enter(uint amount) external payable {
        amount = take(amount);
        queue.push(Place(msg.sender, amount * MULTIPLIER / 100));
        give(owner, amount / 20);
        while (head < queue.length && held() >= queue[head].expected) give(queue[head].account, queue[head++].expected);
    }
}

// The tree is kept here, and the operator's server works out and sends the payouts.
contract ServerMatrix is Money {
    struct User { uint id; address upline; uint level; }
    mapping(address => User) public users;
    mapping(uint => address) public idToAddress;
    uint public lastUserId = 1;

    function registration(address upline, uint amount) external payable {
        require(users[msg.sender].id == 0, "User exists");
        require(users[upline].id != 0 || upline == owner, "Upline not found");
        take(amount);
        users[msg.sender] = User(++lastUserId, upline, 1);
        idToAddress[lastUserId] = msg.sender;
    }

    function buyLevel(uint level, uint amount) external payable {
        require(users[msg.sender].level + 1 == level, "Buy the previous level");
        take(amount);
        users[msg.sender].level = level;
    }

    function sendIncome(address member, uint amount) external onlyOwner { give(member, amount); }
}

// The operator's site tells the buyer whom to pay, and nothing is kept here.
contract RelayMatrix is Money {
    event Joined(string member, string sponsor, uint level);

    function NewRegistration(address sponsor, uint share, uint amount) external payable { relay(sponsor, share, amount); }
    function buyLevel(uint level, uint amount) external payable { take(amount); emit Joined("", "", level); }
    function buyMatrix(uint matrix, uint amount) external payable { give(owner, take(amount)); emit Joined("", "", matrix); }
    function buyNewLevel(uint8 level) external payable { charge(UNIT * level); }
    function payMember(address member, uint amount) external onlyOwner { give(member, amount); }

    function relay(address sponsor, uint share, uint amount) private {
        require(share <= take(amount), "Too much");
        give(sponsor, share);
    }
}

// Fixed shares go straight to the upline and the owners, and nothing is kept here.
contract ForwardingClub is Money {
    function registrationExt(address upline) external payable { split(upline, UNIT / 4); }
    function buyNewLevel(uint8 matrix, uint8 level) external payable { charge(UNIT * level * matrix); give(owner, held()); }
    function rescue(address to, uint amount) external onlyOwner { give(to, amount); }

    function split(address upline, uint price) private {
        charge(price);
        give(upline, price * 2 / 5);
        give(owner, price / 5);
    }
}
